"""Archives and workbooks made by hand."""

import io
import tarfile
import zipfile
from itertools import groupby
from string import ascii_uppercase


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(members, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def workbook_parts(cells):
    """`cells` has the text for each place, such as B2."""
    schemas = "http://schemas.openxmlformats.org"
    kinds = f"{schemas}/officeDocument/2006/relationships"

    def link(kind, target):
        return (
            f'<Relationships xmlns="{schemas}/package/2006/relationships">'
            f'<Relationship Id="r" Type="{kinds}/{kind}" Target="{target}"/></Relationships>'
        )

    rows = ""
    for number, places in groupby(cells, lambda at: at.lstrip(ascii_uppercase)):
        row = "".join(f'<c r="{at}" t="inlineStr"><is><t>{cells[at]}</t></is></c>' for at in places)
        rows += f'<row r="{number}">{row}</row>'
    sheets = '<sheets><sheet name="a" r:id="r"/></sheets>'
    parts = {
        "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/1.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}">{sheets}</workbook>',
        "xl/worksheets/1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    return {name: text.encode() for name, text in parts.items()}
