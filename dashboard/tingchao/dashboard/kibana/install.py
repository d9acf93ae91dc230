"""Puts the dashboard into a Kibana, through its saved objects API."""

from collections.abc import Iterable

import httpx

from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.tasks import Task
from tingchao.dashboard.kibana.lens import Json
from tingchao.dashboard.kibana.objects import dashboard_id, ndjson
from tingchao.dashboard.kibana.settings import KibanaSettings


def install_dashboard(settings: KibanaSettings, prefix: str, tasks: Iterable[Task]) -> str:
    """Returns the dashboard's address. Repeatable. Raises `Outage` while Kibana is starting."""
    answer = _import(settings, ndjson(prefix, tasks))
    if not answer["success"]:  # reported inside HTTP 200
        faults = (
            f"{fault['type']} {fault['id']}: {fault['error'].get('message') or fault['error']['type']}"
            for fault in answer.get("errors", [])
        )
        raise TingchaoError(f"Kibana did not import {'; '.join(faults)}. It must be version 8.9 or later.")
    return f"{settings.url}/app/dashboards#/view/{dashboard_id(prefix)}"


def _import(settings: KibanaSettings, objects: str) -> Json:
    try:
        response = httpx.post(
            f"{settings.url}/api/saved_objects/_import",
            params={"overwrite": "true"},
            headers={"kbn-xsrf": "true", **settings.authorization()},
            files={"file": ("dashboard.ndjson", objects.encode(), "application/ndjson")},
            verify=settings.tls() or True,
            timeout=settings.timeout_seconds,
            trust_env=False,  # as for the search server: a proxy meant for crawling must not get the password
        )
    except httpx.TransportError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise TingchaoError(
                f"The certificate of {settings.url} is not trusted: {error}."
                " Set `kibana.ca_certs` to the authority that signed it."
            ) from error
        raise Outage(
            f"Kibana at {settings.url} does not answer ({error}). Check that it is running."
        ) from error
    try:
        answer = dict(response.json())
    except (TypeError, ValueError):
        answer = {}
    if response.is_success and "success" in answer:
        return answer
    said = " ".join(filter(None, (f"HTTP {response.status_code}", answer.get("message"))))
    if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        raise Outage(f"Kibana at {settings.url} is not ready ({said}).")
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        remedy = "Check `kibana.username` and `password`, or `api_key`, and their privileges."
    else:
        remedy = "Check that `kibana.url` is that of Kibana 8.9 or later, with its base path."
    raise TingchaoError(f"{settings.url} did not import the dashboard ({said}). {remedy}")
