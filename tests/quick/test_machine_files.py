"""A list of machines gives the same rows however it was saved, or a message that names the cause."""

import datetime
import io

import openpyxl
import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.addresses import normalize_mac
from dcsuite.api.machine_schema import MachineSchema
from dcsuite.core.errors import Invalid
from dcsuite.fleet import machine_files
from dcsuite.fleet.machine_files import confined
from dcsuite.fleet.machine_files.confined import read_confined

HEADER = "name,bmc_address,bmc_username,bmc_password,mac,rack"
CLEAN = f"{HEADER}\ngpu-01,bmc-01,dcs,0123,52:54:00:12:34:56,Süd\ngpu-02,bmc-02,dcs,no,52:54:00:12:34:57,\n"
ROWS = [dict(zip(HEADER.split(","), line.split(","), strict=False)) for line in CLEAN.rstrip(",\n").splitlines()[1:]]
YAML = """
shared: &login {bmc_username: dcs}
machines:
  gpu-01: {<<: *login, bmc_address: bmc-01, bmc_password: 0123, MAC: 52:54:00:12:34:56, rack: Süd}
  gpu-02:
    bmc: {address: bmc-02, username: dcs, password: no}
    mac: 52:54:00:12:34:57
    rack:
"""


def workbook(*rows, arrange=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    arrange(book.active)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAVED = {
    "a workbook": workbook(["Hall B"], [], *(line.split(",") for line in CLEAN.splitlines())),
    "a colon in a heading": CLEAN.replace("rack", "rack,Note: owner").encode(),
    "YAML below a comment that looks like a header": f"# name, mac, rack{YAML}".encode(),
    "clean": CLEAN.encode(),
    "semicolons from Excel": CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
    "Unicode text from Excel": CLEAN.replace(",", "\t").encode("utf-16"),
    "BOM and a separator line": f"sep=|\n{CLEAN.replace(',', '|')}".encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "title and empty rows": f"Hall B: machines,,,,,\n\n,,,,,\n{CLEAN},,,,,\n\n".encode(),
    "people's headings": CLEAN.replace(HEADER, "Host Name,BMC IP,User,PASSWORD,MAC Address,Rack").encode(),
    "padded and quoted": "\n".join(f'"{line}"'.replace(",", '" , "') for line in CLEAN.splitlines()).encode(),
    "YAML": YAML.encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_rows(form):
    assert list(machine_files.read(SAVED[form]).rows.values()) == ROWS


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert list(machine_files.read(SAVED["title and empty rows"]).rows) == ["row 5", "row 6"]


@pytest.mark.parametrize(
    "text",
    ["0C:42:A1:0B:00:FE", "0c-42-a1-0b-00-fe", "0c42.a10b.00fe", "0C42A10B00FE", "c:42:a1:b:0:fe", "0c 42 a1 0b 00 fe"],
)
def test_a_mac_has_one_spelling(text):
    assert normalize_mac(text) == "0c:42:a1:0b:00:fe"


BAD = {
    "lists no machine": HEADER,
    "row 1: the header has no column for name": CLEAN.replace("name,", "label,", 1),
    "row 1: several columns mean name": CLEAN.replace("rack", "Host"),
    "row 2: has more cells than the header": CLEAN.replace("0123", "01,23"),
    "row 2: has a quotation mark out of place": CLEAN.replace("0123", '"0123'),
    "save it as CSV": "PK\x03\x04",
    "more than 20000 machines": HEADER + "\na,b,c,d,e" * 20_001,
    "nested deeper than 6": "[" * 500 + "]" * 500,
    "with an alias inside": "a: &a [x, x]\nb: &b [*a, *a]\n",
    "line 2: is neither valid YAML": "- name: a\n name: [b\n",
    "row 1: is not a mapping": "- gpu-01\n",
    "line 2: repeats a name": "gpu-01: {rack: a}\ngpu-01: {rack: b}\n",
    "row 1, column dns: is longer than": "- name: a\n  dns: " + "a " * 5000,
    "row 1: the header is longer than": "name,mac" + ",a" * 40_000,
    "row 2, column mask: differs from the address": "name,ip,mask\na,192.0.2.1/24,255.255.0.0",
    "IPMI bridging": "a: {driver_info: {ipmi_address: b, ipmi_bridging: dual}}",
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_the_cause(cause):
    with pytest.raises(Invalid, match=cause):
        machine_files.read(BAD[cause].encode())


def loaded(data, **options):
    sheet = machine_files.read(data.encode() if isinstance(data, str) else data, **options)
    return [MachineSchema(partial=True).load(row) for row in sheet.rows.values()], sheet


BMC = {"name": "n1", "bmc_address": "https://192.0.2.9"}
LOGIN = {"bmc_username": "u", "bmc_password": "p"}
MAC = {"mac": "52:54:00:00:00:01"}
OF_OTHER_TOOLS = {
    "NetBox": (
        "Name,Status,Rack,IP Address,Serial number,IPv4 Address,OOB IP\n"
        "n1,Active,R4,192.0.2.1/25,S1,192.0.2.1/25,192.0.2.9/24",
        BMC | {"rack": "R4", "address": "192.0.2.1/25", "serial": "S1"},
    ),
    "EKS Anywhere": (
        "hostname,bmc_ip,bmc_username,bmc_password,mac,ip_address,netmask,gateway,nameservers,labels,disk\n"
        "n1,192.0.2.9,u,p,52:54:00:00:00:01,192.0.2.1,255.255.255.128,192.0.2.2,192.0.2.3|192.0.2.4,a=b|c=d,/dev/sda",
        BMC
        | LOGIN
        | MAC
        | {"address": "192.0.2.1/25", "gateway": "192.0.2.2", "dns_servers": ["192.0.2.3", "192.0.2.4"]}
        | {"labels": {"a": "b", "c": "d"}},
    ),
    "Omnia": (
        "GROUP_NAME,SERVICE_TAG,PARENT_SERVICE_TAG,HOSTNAME,ADMIN_MAC,ADMIN_IP,BMC_MAC,BMC_IP\n"
        "g,S1,P,n1,52:54:00:00:00:01,192.0.2.1,52:54:00:00:00:02,192.0.2.9\n#g,S2,P,n2,,,,",
        BMC | MAC | {"serial": "S1", "ssh_host": "192.0.2.1"},
    ),
    "Bifrost, with IPMI": (
        "n1:\n  driver: ipmi\n  driver_info:\n    power: {ipmi_address: 192.0.2.9, ipmi_port: 6230, ipmi_username: u, "
        "ipmi_password: p}\n  nics: [{mac: 52:54:00:00:00:01}]\n"
        "  ipv4_address: 192.0.2.1\n  ipv4_subnet_mask: 255.255.255.0",
        BMC | LOGIN | MAC | {"bmc_address": "ipmi://192.0.2.9:6230", "address": "192.0.2.1/24"},
    ),
    "Bifrost's JSON, with Redfish": (
        '{"key": {"name": "n1", "driver": "redfish", "driver_info": {"ipmi_address": "192.0.2.8", "redfish_address": '
        '"https://192.0.2.9", "redfish_system_id": "/redfish/v1/Systems/2", "redfish_verify_ca": false}}}',
        BMC | {"bmc_system_id": "/redfish/v1/Systems/2", "bmc_validate_certs": False},
    ),
    "a system in the address": (
        "name,bmc\nn1,https://192.0.2.9/redfish/v1/Systems/Node1/",
        BMC | {"bmc_system_id": "Node1"},
    ),
}


@pytest.mark.parametrize("tool", OF_OTHER_TOOLS)
def test_another_tools_list_is_read_as_it_is(tool):
    text, machine = OF_OTHER_TOOLS[tool]
    assert loaded(text)[0] == [machine]


@pytest.mark.parametrize(
    "text",
    [
        "name,labels\nn1,Süd",
        "name,labels\nn1,a=1 a=2",
        "name,labels\nn1," + " ".join(f"k{number}" for number in range(5000)),
        "name,labels,Labels\nn1,,7",
        "- {name: n1, labels: [{key: a}]}",
        "- {name: n1, labels: {a: [b]}}",
    ],
    ids=lambda text: text[:40],
)
def test_a_column_of_labels_never_has_a_file_refused(text):
    rows, sheet = loaded(text)
    assert rows == [{"name": "n1"}]
    assert sheet.warnings or sheet.ignored == ["Labels"]


def test_what_is_not_taken_as_it_stands_is_named():
    _, omnia = loaded(OF_OTHER_TOOLS["Omnia"][0])
    assert omnia.ignored == ["GROUP_NAME", "PARENT_SERVICE_TAG", "BMC_MAC"]
    assert [warning[:22] for warning in omnia.worded_warnings()] == ["row 3: left out, as it", "row 2: its address has"]
    assert loaded(OF_OTHER_TOOLS["Omnia"][0], netmask="16")[0][0]["address"] == "192.0.2.1/16"
    _, sheet = loaded("name,bmc,,mask\nn1,https://192.0.2.9/login.html,lost,24")
    assert sheet.ignored == ["column 3, which has no heading"]
    assert len(sheet.warnings) == 2


@pytest.mark.parametrize(
    ("cells", "password"),
    [
        ('n1,"k"" ,9",r', 'k" ,9'),
        ('n1," k ",r', " k "),
        ("n1,k ,r", "k "),
        (' n1 , " k " , r', " k "),
        ("n1 , k , r", "k"),
    ],
)
def test_a_password_keeps_its_own_spaces_and_loses_the_tables(cells, password):
    (machine,), sheet = loaded(f"name,password,rack\n{cells}")
    assert machine == {"name": "n1", "bmc_password": password, "rack": "r"}
    assert bool(sheet.warnings) == (password != password.strip())


def test_a_workbooks_cells_are_taken_as_people_see_them():
    def arrange(sheet):
        sheet.merge_cells("B2:B3")
        sheet["C2"].number_format = "0000"

    machines, _ = loaded(
        workbook(["name", "rack", "password", "maintenance"], ["a", 7, 123, True], ["b"], arrange=arrange)
    )
    assert machines == [
        {"name": "a", "rack": "7", "bmc_password": "0123", "maintenance": True},
        {"name": "b", "rack": "7"},
    ]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [(datetime.date(2027, 3, 1), "taken for a date"), (1.1, "or a number"), ("=A2", "a formula"), ("#N/A", "an error")],
)
def test_a_cell_whose_text_is_not_known_is_refused(cell, cause):
    with pytest.raises(Invalid, match=f"row 2, column rack: .*{cause}"):
        machine_files.read(workbook(["name", "rack"], ["a", cell]))


def test_a_file_that_would_fill_the_memory_ends_only_its_own_process(monkeypatch):
    assert list(read_confined(SAVED["a workbook"]).rows.values()) == ROWS
    monkeypatch.setattr(confined, "_MOST_MEMORY_BYTES", 100 << 20)
    with pytest.raises(Invalid, match="takes too much memory"):
        read_confined(b"[" + b"[a]," * 200_000 + b"]")
    with pytest.raises(Invalid, match=r"^row 1: is not a mapping"):
        read_confined(b"- a")
