"""How an attempt came to end, where its worker cannot be relied on to say.

Stored runs of 0.1 hold these English sentences, and are recognised by them.
"""

from catalog_core.model.notices.kinds import Kind

KINDS = {
    "upstream_failed": Kind(
        "It never started, because a task upstream of it failed.", "上游任务失败，因此它从未启动。"
    ),
    "heartbeat_stopped": Kind(
        "Its heartbeat stopped, so the scheduler failed it. The worker died, hung or was cut off.",
        "它的心跳停止，调度器因此将它置为失败。Worker 已退出、卡住或失去连接。",
    ),
    "stuck_in_queue": Kind(
        "No worker took it from the queue in time, so the scheduler failed it.",
        "没有 Worker 及时从队列中取走它，调度器因此将它置为失败。",
    ),
    "ended_without_report": Kind(
        "Its process ended without a report, as when it is killed, so the scheduler failed it.",
        "它的进程没有报告结果就结束了（例如被强制终止），调度器因此将它置为失败。",
    ),
    "dag_run_timed_out": Kind(
        "Its DAG run timed out, and Airflow skips every task that is unfinished then.",
        "它所在的 DAG 运行超时，Airflow 会跳过此时尚未结束的所有任务。",
    ),
    "ended_by_trigger": Kind(
        "Its trigger ended it while it was deferred, with no worker.",
        "它在延迟等待期间由触发器直接结束，没有经过 Worker。",
    ),
    "cleared_before_ending": Kind("A person cleared it before it had ended.", "有人在它结束之前清除了它。"),
    "marked_success": Kind("A person marked it as a success.", "有人将它标记为成功。"),
    "marked_failed": Kind("A person marked it as failed.", "有人将它标记为失败。"),
    "marked_skipped": Kind("A person marked it as skipped.", "有人将它标记为跳过。"),
    "dag_run_marked_success": Kind("A person marked its DAG run as a success.", "有人将它所在的 DAG 运行标记为成功。"),
    "dag_run_marked_failed": Kind("A person marked its DAG run as failed.", "有人将它所在的 DAG 运行标记为失败。"),
    "nothing_to_run": Kind(
        "It has nothing to run, so the scheduler made it a success without a worker.",
        "它没有要执行的内容，调度器直接将它置为成功，没有经过 Worker。",
    ),
    "nothing_to_map_over": Kind(
        "It never started, because there was nothing to map it over.", "动态任务映射的输入为空，因此它从未启动。"
    ),
    "skipped_before_starting": Kind(
        "It never started: a branch, a short circuit or its trigger rule skipped it.",
        "它从未启动：分支、短路或它的触发规则跳过了它。",
    ),
    "attempt_lost": Kind(
        "Airflow no longer has it: its DAG run was deleted, or its task removed, before it ended.",
        "Airflow 中已没有这次尝试：在它结束之前，它所在的 DAG 运行被删除，或它的任务被移除。",
    ),
}
