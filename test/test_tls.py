"""Meeting with TLS, and each way in which a certificate, key or password can be wrong."""

import shutil
import socket
import ssl
import struct

import pytest

from jobs import output_of
from marks import need
from meetings import DENIED, MISUSE, SYSTEM, TIMEOUT, assert_met, assert_refused

PASSWORD = "open-sesame"
CONFIGURATION = """
[ca]
default_ca = own
[own]
database = $ENV::AUTHORITY.index
certificate = $ENV::AUTHORITY.pem
private_key = $ENV::AUTHORITY.key
new_certs_dir = .
rand_serial = yes
default_md = sha256
default_days = 2
default_crl_days = 2
policy = anyone
[anyone]
commonName = supplied
[req]
distinguished_name = anyone
[authority]
basicConstraints = critical, CA:true
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    need("openssl")
    folder = tmp_path_factory.mktemp("certificates")
    (folder / "config").write_text(CONFIGURATION)

    def openssl(words, authority="root"):
        env = {"AUTHORITY": authority, "OPENSSL_CONF": "config"}
        output_of(shutil.which("openssl"), *words.split(), cwd=folder, env=env)

    def issue(name, authority, options=""):
        (folder / f"{name}.index").touch()
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        openssl(f"req -new {key} -subj /CN={name} -out {name}.csr")
        openssl(f"ca -batch -notext -in {name}.csr -out {name}.pem {options}", authority)

    for name in ("root", "foreign"):
        issue(name, name, "-selfsign -extensions authority")
    issue("middle", "root", "-extensions authority")
    issue("chained", "middle")
    issue("untrusted", "foreign")
    issue("expired", "root", "-startdate 20200101000000Z -enddate 20200102000000Z")
    for name in ("good", "revoked"):
        issue(name, "root")
    for name in ("lists", "authorities", "mixed", "littered"):
        (folder / name).mkdir()
    openssl("ca -gencrl -crl_lastupdate 20200101000000Z -out mixed/older.crl")
    openssl("ca -revoke revoked.pem")
    openssl(f"pkey -in good.key -aes256 -passout pass:{PASSWORD} -out locked.key")
    for name in ("authorities", "littered"):
        (folder / name / "README").write_text("Not all files here are in PEM form.\n")
    openssl("ca -gencrl -out lists/root.crl")
    openssl("ca -gencrl -out lists/middle.crl", "middle")
    openssl("crl -in lists/root.crl -outform DER -out mixed/newer.crl")
    openssl("x509 -in root.pem -outform DER -out root.der")
    shutil.copy(folder / "root.pem", folder / "authorities")
    shutil.copy(folder / "lists" / "root.crl", folder / "littered")
    (folder / "cut.der").write_bytes(((folder / "mixed" / "newer.crl").read_bytes() * 2)[:-9])
    with (folder / "chained.pem").open("a") as chain:
        chain.write((folder / "middle.pem").read_text())
    whole = (folder / "lists" / "root.crl").read_text()
    (folder / "cut.crl").write_text(whole + whole[:100])
    return folder


@pytest.fixture
def tls(files):
    def options(name="good", **changes):
        usual = {"authorities": "root.pem", "revocations": "lists", "how": {"cwd": files}}
        return usual | {"certificate": f"{name}.pem", "key_file": f"{name}.key"} | changes

    return options


@pytest.mark.parametrize("way", ["id", "address"])
def test_pes_meet_with_every_form_of_the_settings(party, tls, way):
    forms = [
        tls(),
        tls("chained", authorities="authorities"),
        tls(authorities="foreign.pem, root.pem", revocations="lists/root.crl,lists/middle.crl,"),
        tls(authorities="root.der", revocations="", key_file="", key_bytes="good.key"),
        tls(key_file="locked.key", password=PASSWORD),
        tls(key_file="", key_bytes="locked.key", password=PASSWORD[::-1], decipher="works"),
    ]
    assert_met([party.pe(rank, len(forms), way, **form) for rank, form in enumerate(forms)])
    assert not (party.home / ".isomem-key").exists()


@pytest.mark.parametrize("fault", ["untrusted", "expired", "revoked"])
def test_pe_0_refuses_a_certificate_and_goes_on(party, tls, fault):
    first = party.pe(0, **tls())
    assert_refused(party.pe(1, **tls(fault)), DENIED, "this PE's certificate", fault)
    assert_met([first, party.pe(1, **tls())])


@pytest.mark.parametrize("fault", ["untrusted", "expired", "revoked"])
def test_a_pe_refuses_the_certificate_of_pe_0(party, tls, fault):
    party.pe(0, **tls(fault))
    assert_refused(party.pe(1, **tls()), DENIED, "PE 0", f"its certificate is {fault}")


def test_a_list_in_der_form_counts_beside_an_older_one_in_pem_form(party, tls):
    first = party.pe(0, **tls(revocations="mixed"))
    assert_refused(party.pe(1, **tls("revoked")), DENIED, "revoked")
    assert_met([first, party.pe(1, **tls())])


def test_a_timeout_tells_pe_0_whom_it_refused(party, tls):
    first = party.pe(0, 3, **tls())
    assert_refused(party.pe(2, 3, **tls("revoked")), DENIED)
    assert_refused(party.pe(2, 3), DENIED, "uses TLS, and this PE does not")
    for pe in (party.pe(1, 3, timeout=3, **tls()), first):
        assert_refused(pe, TIMEOUT, "certificate is revoked", "it does not use TLS")


def test_tls_on_a_pe_but_not_on_pe_0(party, tls):
    first = party.pe(0, 3)
    assert_refused(party.pe(2, 3, **tls()), DENIED, "does not use TLS, and this PE does")
    for pe in (party.pe(1, 3, timeout=3), first):
        assert_refused(pe, TIMEOUT, "it uses TLS, and PE 0 does not")


def test_the_key_is_checked_inside_tls(party, tls):
    key = {"ISOMEM_JOB_KEY": "the key of this test"}
    first = party.pe(0, env=key, **tls())
    assert_refused(party.pe(1, **tls()), DENIED, "key", "ISOMEM_JOB_KEY")
    assert_met([first, party.pe(1, env=key, **tls())])


@pytest.mark.parametrize(
    ("version", "has_certificate", "alert"),
    [("TLSv1_2", True, "PROTOCOL_VERSION"), ("TLSv1_3", False, "CERTIFICATE_REQUIRED")],
)
def test_an_older_tls_or_no_certificate_is_refused(
    party, tls, files, version, has_certificate, alert
):
    party.pe(0, **tls())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.maximum_version = ssl.TLSVersion[version]
    context.load_verify_locations(files / "root.pem")
    if has_certificate:
        context.load_cert_chain(files / "good.pem", files / "good.key")
    caller = party.connect()
    caller.sendall(struct.pack("=8sIIQ", b"isomeet?", 1, 1, 0))
    caller.recv(24, socket.MSG_WAITALL)
    with pytest.raises(ssl.SSLError, match=alert), context.wrap_socket(caller) as secured:
        secured.recv(1)


@pytest.mark.parametrize(
    ("changes", "code", "named"),
    [
        ({"key_file": "locked.key", "password": "open-barley"}, DENIED, "password"),
        ({"key_file": "locked.key"}, DENIED, "give its password"),
        ({"key_file": "locked.key", "password": PASSWORD, "decipher": "fails"}, DENIED, "decipher"),
        ({"key_file": "revoked.key"}, DENIED, "not that of the certificate"),
        ({"key_file": "good.pem"}, DENIED, "PEM"),
        ({"key_file": "absent.key"}, SYSTEM, "absent.key"),
        *(
            ({field: "-----BEGIN open-secret"}, MISUSE, f"tls.{field}")
            for field in ("key_file", "certificate", "authorities", "revocations")
        ),
        ({"key_file": ""}, MISUSE, "private key"),
        ({"key_bytes": "good.key"}, MISUSE, "private key"),
        ({"certificate": "absent.pem"}, SYSTEM, "absent.pem"),
        ({"authorities": ""}, MISUSE, "authority"),
        ({"authorities": "absent.pem"}, SYSTEM, "absent.pem"),
        ({"authorities": "lists"}, DENIED, "lists"),
        ({"revocations": "root.pem"}, DENIED, "no revocation list"),
        ({"revocations": "cut.crl"}, DENIED, "damaged"),
        ({"revocations": "cut.der"}, DENIED, "damaged"),
        ({"revocations": "littered"}, DENIED, "README"),
        ({"empty_revocations": "yes"}, MISUSE, "NULL"),
    ],
)
def test_settings_that_cannot_be_used(party, tls, changes, code, named):
    assert "open-" not in assert_refused(party.pe(0, 1, **tls(**changes)), code, named)
