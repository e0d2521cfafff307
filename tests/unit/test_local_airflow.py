"""The client that the demo and the acceptance tests call Airflow with."""

import httpx
import pytest

from demo.local_airflow import LocalAirflow


@pytest.mark.parametrize(
    ("path", "replies", "status"),
    [
        ("/api/v2/dags/sales", [500, 500, 200], 200),
        ("/api/v2/dags/sales", [500] * 10, 500),
        ("/api/v2/dags/sales", [409], 409),
        ("/runchain/api/v1/jobs/sales", [500], 500),
    ],
)
def test_only_airflows_own_500s_are_tried_again(tmp_path, monkeypatch, path, replies, status):
    bodies = []

    def reply(_transport, request):
        bodies.append(request.read())
        return httpx.Response(replies[len(bodies) - 1])

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", reply)
    with LocalAirflow(tmp_path, {}, base_path="/af").api as api:
        assert api.patch(path, content=b"change").status_code == status
    assert bodies == [b"change"] * len(replies)
