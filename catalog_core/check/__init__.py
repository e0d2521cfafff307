"""What a proposed change would break. Nothing is written to the catalog.

proposals ► publications ► effects ► comparisons ► losses and new columns ► users ► breaks
"""
