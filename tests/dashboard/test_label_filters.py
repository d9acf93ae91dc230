from tests.factories import make_record
from tests.store.oracle import WIDE
from tingchao.core.filter import spell_label
from tingchao.core.tasks import add_task


def test_the_api_filters_and_reviews_by_a_task_of_the_users_own(backend, connect):
    add_task(backend.store.state, WIDE)
    backend.store.upsert([make_record(n, labels={WIDE: label}) for n, label in enumerate(WIDE.label_names)])
    backend.store.refresh()
    client = connect(backend)

    def found(*labels):
        return client.get("/api/v1/posts", params={"label": list(labels), "order": "oldest"}).json()["total"]

    flagged, first = spell_label(WIDE.name, "any"), spell_label(WIDE.name, WIDE.label_names[0])
    assert (found(flagged), found(flagged, first), found(flagged, "bullying=any")) == (2, 3, 0)
    assert client.get("/api/v1/posts", params={"label": "no sign"}).is_client_error
    labels = {WIDE.name: WIDE.label_names[19]}
    assert client.put("/api/v1/reviews", json={"id": "1", "labels": labels}).json()["labels"] == labels
