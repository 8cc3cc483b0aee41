"""What a run knows: a fold over its ledger, and what earlier runs left in the journal."""
