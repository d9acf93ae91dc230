"""TLS and SASL, for the producer and for Faust, on a broker that demands them."""

import subprocess

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from tests.cluster.rig import Broker, posts
from tests.factories import free_port
from tingchao.core.errors import TingchaoError

pytestmark = pytest.mark.cluster

PASSWORD = "tide-in-tide-out"


@pytest.fixture(scope="module")
def ways_in(tmp_path_factory):
    """Working settings, by the kind of proof that they give."""
    folder = tmp_path_factory.mktemp("broker")
    key, certificate, both = (folder / name for name in ("key.pem", "certificate.pem", "both.pem"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    broker, sasl, mutual = Broker(folder), free_port(), free_port()
    ports = {
        "PLAINTEXT": broker.port,
        "CONTROLLER": broker.env["KAFKA_CONTROLLER_PORT"],
        "SASL_SSL": sasl,
        "SSL": mutual,
    }
    security = "org.apache.kafka.common.security"
    broker.env["SERVICES_CONFIG"] = f"""
        listeners={",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())}
        listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
        ssl.keystore.type=PEM
        ssl.keystore.location={both}
        ssl.truststore.type=PEM
        ssl.truststore.location={certificate}
        listener.name.ssl.ssl.client.auth=required
        sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
        listener.name.sasl_ssl.plain.sasl.jaas.config=\\
            {security}.plain.PlainLoginModule required user_tingchao="{PASSWORD}";
        listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
    """
    broker("up")
    try:
        admin = KafkaAdminClient(bootstrap_servers=f"127.0.0.1:{broker.port}")
        admin.alter_user_scram_credentials(
            [UserScramCredentialUpsertion("tingchao", ScramMechanism.SCRAM_SHA_512, PASSWORD, 4096)]
        )
        admin.close()
        login = {"bootstrap_servers": f"127.0.0.1:{sasl}", "username": "tingchao", "password": PASSWORD}
        yield {
            "plain": login | {"ca_file": certificate},
            "scram": login | {"ca_file": certificate, "sasl_mechanism": "SCRAM-SHA-512"},
            "certificate": {
                "bootstrap_servers": f"127.0.0.1:{mutual}",
                "ca_file": certificate,
                "cert_file": certificate,
                "key_file": key,
            },
            "untrusted": login,
        }
    finally:
        broker("down")


@pytest.mark.parametrize("way", ["plain", "scram", "certificate"])
def test_posts_flow(rig, ways_in, way):
    rig.use_kafka(**ways_in[way])
    sent = posts(20)
    rig.log.append(sent)
    worker = rig.start_worker()
    rig.assert_each_stored_once(sent, worker)
    assert PASSWORD not in worker.output()


def test_a_wrong_password_is_named_and_not_shown(rig, ways_in):
    rig.use_kafka(**ways_in["plain"] | {"password": "not-the-one", "timeout_seconds": 18})
    with pytest.raises(TingchaoError, match="wrong login") as refusal:
        rig.log.append(posts(1))
    assert "not-the-one" not in str(refusal.value)


def test_a_password_goes_to_no_broker_that_cannot_prove_who_it_is(rig, ways_in):
    rig.use_kafka(**ways_in["untrusted"], timeout_seconds=15)
    with pytest.raises(TingchaoError, match="not trusted"):
        rig.log.append(posts(1))
