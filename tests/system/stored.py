"""What a registry has stored, read and changed behind its back, whichever storage it has."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from backends import psql, s3_client


class Stored:
    def __init__(self, folder):
        self.folder, self.state = Path(folder), Path(f"{folder}.state")
        self.s3, self.place = None, folder
        if (self.folder / "bucket.json").exists():
            named = json.loads((self.folder / "bucket.json").read_text())
            self.bucket, self.prefix = named["location"].removeprefix("s3://").split("/", 1)
            self.place = named["location"]
            self.s3 = s3_client(named["endpoint"])
            self.url = f"{named['endpoint']}{self.bucket}/{self.prefix}"

    def key(self, path):
        return {"Bucket": self.bucket, "Key": f"{self.prefix}/{path}"}

    def names(self, start=""):
        """The paths of the public files that start so."""
        if self.s3:
            where = {"Bucket": self.bucket, "Prefix": f"{self.prefix}/{start}"}
            pages = self.s3.get_paginator("list_objects_v2").paginate(**where)
            keys = [each["Key"] for page in pages for each in page.get("Contents", [])]
            return sorted(key.removeprefix(f"{self.prefix}/") for key in keys if key[-1] != "/")
        files = [path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file()]
        return sorted(name for name in map(str, files) if name.startswith(start))

    def uploads(self):
        return self.names("uploads/") if self.s3 else list(self.state.glob("uploads/*"))

    def read(self, path):
        if self.s3:
            return self.s3.get_object(**self.key(path))["Body"].read()
        return (self.folder / path).read_bytes()

    def write(self, path, content):
        if self.s3:
            self.s3.put_object(**self.key(path), Body=content)
        else:
            (self.folder / path).write_bytes(content)

    def delete(self, path):
        if self.s3:
            self.s3.delete_object(**self.key(path))
        else:
            (self.folder / path).unlink()

    @property
    def postgres(self):
        pointer = self.state / "catalog.json"
        return pointer.exists() and json.loads(pointer.read_text())["url"]

    def change(self, sql):
        if self.postgres:
            psql(self.postgres, sql)
        else:
            self.rows(sql)

    def rows(self, query):
        if self.postgres:
            lines = psql(self.postgres, f"SELECT row_to_json(found) FROM ({query}) AS found")
            return [tuple(json.loads(line).values()) for line in lines.split("\n") if line]
        with closing(sqlite3.connect(self.state / "catalog.sqlite")) as catalog, catalog:
            return catalog.execute(query).fetchall()
