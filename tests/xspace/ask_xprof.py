"""Prints what xprof makes of an XSpace file: the rows of each table of each tool named, as JSON."""

import json
import shutil
import sys
import tempfile

from xprof.convert.raw_to_tool_data import xspace_to_tool_data


def rows_of(table):
    keys = [column["id"] for column in table.get("cols", [])]
    return [
        dict(zip(keys, (cell and cell.get("v") for cell in row["c"]), strict=False))
        for row in table.get("rows", [])
    ]


def ask(path, tool):
    data, _ = xspace_to_tool_data([path], tool, {})
    answer = json.loads(data)
    tables = answer if isinstance(answer, list) else [answer]
    return [{"rows": rows_of(table), "properties": table.get("p", {})} for table in tables]


if __name__ == "__main__":
    # xprof caches its results beside the file, so each run gets a new folder.
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(sys.argv[1], folder)
        json.dump({tool: ask(copy, tool) for tool in sys.argv[2:]}, sys.stdout)
