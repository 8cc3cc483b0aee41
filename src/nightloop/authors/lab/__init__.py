"""The lab, where an author edits a draft and runs experiments before it submits a candidate."""
