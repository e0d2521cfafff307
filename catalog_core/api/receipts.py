"""What a sender is told of its events."""

from catalog_core.answers.models.systems import BatchResult, BatchSummary, FailedEvent
from catalog_core.ingest.intake import Receipt


def batch_result_of(receipt: Receipt) -> BatchResult:
    successful, failed = receipt.accepted + receipt.duplicates, len(receipt.problems)
    return BatchResult(
        status="partial_success" if failed else "success",
        summary=BatchSummary(received=successful + failed, successful=successful, failed=failed, non_retriable=failed),
        failed_events=[FailedEvent(index=problem.index, reason=problem.reason) for problem in receipt.problems],
        duplicates=receipt.duplicates,
    )
