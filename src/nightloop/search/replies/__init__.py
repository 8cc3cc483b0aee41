"""Reads a model's reply as a proposal, a review or plain prose."""

from nightloop.search.proposal import BadProposal, Proposal
from nightloop.search.replies.parsing import Review, parse_proposal, parse_prose, parse_review

__all__ = ["BadProposal", "Proposal", "Review", "parse_proposal", "parse_prose", "parse_review"]
