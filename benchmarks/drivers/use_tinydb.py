import tempfile
from pathlib import Path

from tinydb import Query, TinyDB
from tinydb.operations import increment

book = Query()
with tempfile.TemporaryDirectory() as folder, TinyDB(Path(folder, "library.json")) as library:
    library.insert({"title": "Emma", "year": 1815, "loans": 0, "tags": ["novel"]})
    library.insert_multiple({"title": f"Volume {n}", "year": 1900 + n, "loans": n, "tags": []} for n in range(4))
    print(library.search((book.year > 1900) & (book.loans < 3)), library.count(book.tags.any(["novel"])))
    print(library.update(increment("loans"), book.title == "Emma"), library.get(doc_id=1))
    print(library.upsert({"title": "Ulysses", "year": 1922}, book.title.matches("Uly.*")))
    print(library.remove(~book.loans.exists()), len(library))
    library.table("readers").insert({"name": "Ada"})
    print(sorted(library.tables()))
