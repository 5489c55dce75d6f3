"""Ways in which a test can depend on something. Each has files of its own, and an edit that breaks a test of them."""

from textwrap import dedent
from typing import NamedTuple


class Way(NamedTuple):
    files: dict
    edits: list  # (file, old, new); no `old` makes a file, and no `new` deletes one
    variables: dict
    is_wide: bool  # it may select the tests of other ways


WAYS = {}


def way(name, code, tests, *edits, files=(), variables=None, is_wide=False):
    """The code is module `m` to the tests, and `@@` stands for the name. An edit without a file is of the code."""

    def named(text):
        return text and text.replace("@@", name)

    module = "shop/@@.py"
    own = {module: code, "tests/test_@@.py": "import pytest\nfrom shop import @@ as m\n" + dedent(tests), **dict(files)}
    whole = [(module, *edit) if len(edit) == 2 else edit for edit in edits]
    WAYS[name] = Way(
        {named(path): named(dedent(text)) for path, text in own.items()},
        [tuple(map(named, edit)) for edit in whole],
        variables or {},
        is_wide,
    )


def cache(name, code, first="m.value()", second="m.value()", **more):
    """The first test fills the cache and checks nothing. The second gets the value without running `compute`."""
    code = "def compute():\n    return 41\n" + dedent(code)
    way(
        name,
        code,
        f"def test_first(tmp_path_factory):\n    {first}\ndef test_second(tmp_path_factory):\n"
        f"    assert {second} == 41\n",
        ("41", "14"),
        **more,
    )


# Caches.

cache("lru", "import functools\n@functools.lru_cache\ndef value():\n    return compute()\n")
cache("lru_by_call", "import functools\nvalue = functools.lru_cache(compute)\n")
cache(
    "lru_after_direct_call",
    "import functools\n@functools.cache\ndef value():\n    return compute()\n",
    first="m.compute(), m.value()",
)
cache("global_variable", "_v = None\ndef value():\n    global _v\n    _v = _v or compute()\n    return _v\n")
cache("module_dict", "_d = {}\ndef value():\n    if 1 not in _d:\n        _d[1] = compute()\n    return _d[1]\n")
cache(
    "aliased_dict",
    "_d = {}\ndef value():\n    d = _d\n    if not d:\n        d.update(a=compute())\n    return d['a']\n",
)
cache("default_argument", "def value(_c=[]):\n    if not _c:\n        _c.append(compute())\n    return _c[0]\n")
cache(
    "function_attribute",
    "def value():\n    if not hasattr(value, 'v'):\n        value.v = compute()\n    return value.v\n",
)
cache(
    "own_decorator",
    """
    def keep(f):
        seen = {}
        def wrapper():
            if not seen:
                seen[0] = f()
            return seen[0]
        return wrapper
    @keep
    def value():
        return compute()
    """,
)
cache(
    "cached_property",
    "import functools\nclass A:\n    @functools.cached_property\n    def answer(self):\n"
    "        return compute()\nONE = A()\n",
    "m.ONE.answer",
    "m.ONE.answer",
)
cache(
    "flag_and_loader",
    """
    class A:
        def __init__(self):
            self.__ready = False
        def _load(self):
            self.__data, self.__ready = compute(), True
        def fetch(self):
            if not self.__ready:
                self._load()
            return self.__data
    _one = []
    def one():
        if not _one:
            _one.append(A())
        return _one[0]
    """,
    "m.one().fetch()",
    "m.one().fetch()",
)
cache(
    "class_level_dict",
    """
    class A:
        _known = {}
        def fetch(self):
            if 0 not in self._known:
                self._known[0] = compute()
            return self._known[0]
    """,
    "m.A().fetch()",
    "m.A().fetch()",
)
cache(
    "one_instance",
    """
    class A:
        _only = None
        def __new__(cls):
            cls._only = cls._only or super().__new__(cls)
            return cls._only
        def __init__(self):
            if not hasattr(self, "amount"):
                self.amount = compute()
    """,
    "m.A()",
    "m.A().amount",
)
cache(
    "get_and_set",
    """
    class Shelf:
        def __init__(self):
            self._entries = {}
        def get(self, key):
            return self._entries.get(key)
        def file(self, key, found):
            self._entries[key] = found
    SHELF = Shelf()
    def value():
        if SHELF.get(0) is None:
            SHELF.file(0, compute())
        return SHELF.get(0)
    """,
)
cache(
    "shelf_handed_over",
    """
    _SHARED = {}
    class Client:
        def __init__(self, shelf=_SHARED):
            self._shelf = shelf
        def fetch(self):
            if 0 not in self._shelf:
                self._shelf[0] = compute()
            return self._shelf[0]
    """,
    "m.Client().fetch()",
    "m.Client().fetch()",
)
cache(
    "cache_of_a_cache",
    """
    import functools
    @functools.cache
    def inner():
        return compute()
    @functools.cache
    def value():
        return inner()
    """,
    "m.inner()\ndef test_between():\n    m.value()",
)
cache(
    "filled_at_import",
    "import functools\n@functools.cache\ndef value():\n    return compute()\nvalue()\n",
    first="pass",
)
cache(
    "running_generator",
    "def count():\n    n = compute()\n    while True:\n        yield n\nNUMBERS = count()\n",
    "next(m.NUMBERS)",
    "next(m.NUMBERS)",
)
cache(
    "on_disk",
    "def value(file):\n    if not file.exists():\n        file.write_text(str(compute()))\n"
    "    return int(file.read_text())\n",
    "m.value(tmp_path_factory.getbasetemp() / 'kept')",
    "m.value(tmp_path_factory.getbasetemp() / 'kept')",
)
cache(
    "in_the_environment",
    "import os\ndef kept():\n    if 'SHOP_KEPT' not in os.environ:\n        os.environ['SHOP_KEPT'] = str(compute())\n"
    "def value():\n    kept()\n    return int(os.environ['SHOP_KEPT'])\n",
)
way(
    "file_behind_a_cache",
    "import functools\n@functools.cache\ndef text():\n    with open('data/@@') as f:\n        return f.read()\n",
    "def test_first():\n    m.text()\ndef test_second():\n    assert m.text() == 'a'\n",
    ("data/@@", "a", "b"),
    files={"data/@@": "a"},
)
way(
    "variable_behind_a_cache",
    "import functools, os\n@functools.cache\ndef mode():\n    return os.getenv('SHOP_LAZY')\n",
    "def test_first():\n    m.mode()\ndef test_second():\n    assert m.mode() is None\n",
    variables={"SHOP_LAZY": "1"},
)
way(
    "file_kept_by_a_library",
    "import keeper\nLOADER = keeper.Loader()\n",
    "def test_first():\n    m.LOADER.text('data/@@')\ndef test_second():\n    assert m.LOADER.text('data/@@') == 'a'\n",
    ("data/@@", "a", "b"),
    files={
        "data/@@": "a",
        "../outside/keeper.py": "import functools\nclass Loader:\n    @functools.cache\n    def text(self, p):\n"
        "        with open(p) as f:\n            return f.read()\n",
    },
)
way(
    "object_kept_by_a_library",
    "import maker\nclass Rule:\n    def __init__(self):\n        self.least = 8\n"
    "    def limit(self):\n        return self.least\n"
    "def rule():\n    return maker.one('shop.@@.Rule')\n",
    "def test_first():\n    m.rule()\ndef test_second():\n    assert m.rule().limit() == 8\n",
    ("8", "9"),
    files={
        "../outside/maker.py": "import functools, pkgutil\none = functools.cache(lambda n: pkgutil.resolve_name(n)())"
    },
)
way(
    "left_by_a_test",
    "def make():\n    return 1\n",
    "SEEN = []\ndef test_first():\n    SEEN.append(m.make())\ndef test_second():\n    assert SEEN == [1]\n",
    ("1", "2"),
)
way(
    "left_in_a_fixture",
    "def make():\n    return 1\n",
    """
    @pytest.fixture(scope="module")
    def basket():
        return []
    def test_first(basket):
        basket.append(m.make())
    def test_second(basket):
        assert basket == [1]
    """,
    ("1", "2"),
)

# Names.

way(
    "constant", "A = 2\nB = A * 2\ndef f():\n    return B\n", "def test():\n    assert m.f() == 4\n", ("A = 2", "A = 3")
)
way(
    "shadowed_builtin",
    "def f():\n    return len('ab')\n",
    "def test():\n    assert m.f() == 2\n",
    ("def f", "len = id\ndef f"),
)
way("swapped_lines", "A = 1\nA = 2\n", "def test():\n    assert m.A == 2\n", ("A = 1\nA = 2", "A = 2\nA = 1"))
way("changed_in_place", "T = {}\nT['a'] = 1\n", "def test():\n    assert m.T == {'a': 1}\n", ("= 1", "= 2"))
way("computed_name", "A1 = 1\n", "def test():\n    assert getattr(m, 'A' + str(1)) == 1\n", ("= 1", "= 2"))
way(
    "globals_by_name",
    "A1 = 1\ndef f(n):\n    return globals()[f'A{n}']\n",
    "def test():\n    assert m.f(1) == 1\n",
    ("= 1", "= 2"),
)
way(
    "table_of_lambdas", "K = 2\nT = {'a': lambda: K}\n", "def test():\n    assert m.T['a']() == 2\n", ("K = 2", "K = 3")
)
way(
    "enum_value",
    "import enum\nclass C(enum.Enum):\n    A = 1\n",
    "def test():\n    assert m.C(1)\n",
    ("A = 1", "A = 2"),
)
way(
    "star_import",
    "from shop.@@_parts import *\ndef f():\n    return RATE\n",
    "def test():\n    assert m.f() == 1\n",
    ("shop/@@_parts.py", "1", "2"),
    files={"shop/@@_parts.py": "RATE = 1\n"},
)
way(
    "narrowed_all",
    "from shop.@@_parts import *\ndef f():\n    return RATE\n",
    "def test():\n    assert m.f() == 1\n",
    ("shop/@@_parts.py", "RATE = 1", "__all__ = []\nRATE = 1"),
    files={"shop/@@_parts.py": "RATE = 1\n"},
)
way(
    "lazy_export",
    "def __getattr__(name):\n    import importlib\n"
    "    found = getattr(importlib.import_module('shop.@@_parts'), name)\n"
    "    globals()[name] = found\n    return found\n",
    "def test_first():\n    m.LATE\ndef test_second():\n    assert m.LATE == 1\n",
    ("shop/@@_parts.py", "1", "2"),
    files={"shop/@@_parts.py": "LATE = 1\n"},
)
way(
    "import_in_a_function",
    "def f():\n    from shop.@@_parts import OTHER\n    return OTHER\n",
    "def test_first():\n    m.f()\ndef test_second():\n    m.f()\n",
    ("shop/@@_parts.py", "1 / 1", "1 / 0"),
    files={"shop/@@_parts.py": "RATE = 1 / 1\nOTHER = 2\n"},
)
way(
    "optional_import_breaks",
    "try:\n    from shop.@@_parts import FAST\nexcept ImportError:\n    FAST = False\n",
    "def test():\n    assert m.FAST\n",
    ("shop/@@_parts.py", "pass", "raise ImportError"),
    files={"shop/@@_parts.py": "pass\nFAST = True\n"},
)
way("parameter_renamed", "def f(a):\n    return 1\n", "def test():\n    assert m.f(a=1)\n", ("(a)", "(b)"))
way(
    "parameter_accepted",
    "def f():\n    return 1\n",
    "def test():\n    with pytest.raises(TypeError):\n        m.f(1)\n",
    ("f()", "f(a=0)"),
)
way(
    "signature_read",
    "def f(a=1):\n    return a\n",
    "import inspect\ndef test():\n    assert str(inspect.signature(m.f)) == '(a=1)'\n",
    ("a=1", "a=2"),
)

# Other names for an object.


def alias(name, code):
    """The code sets `B["k"]` to 41 without saying so."""
    way(name, f"A = {{}}\nB = {{}}\n{code}\n", "def test():\n    assert m.B['k'] == 41\n", ("41", "14"))


alias("loop_variable", "for t in (A, B):\n    t['k'] = 41")
alias("loop_over_pairs", "for i, (t, n) in enumerate([(A, 1), (B, 41)]):\n    t.update(k=n)")
alias("loop_over_a_table", "ALL = {'a': A, 'b': B}\nfor t in ALL.values():\n    t['k'] = 41")
alias("loop_in_an_expression", "[t.update(k=41) for t in (A, B)]")
alias("loop_in_a_function", "def fill():\n    for t in (A, B):\n        t['k'] = 41\nfill()")
alias("with_as", "from contextlib import nullcontext\nwith nullcontext(B) as t:\n    t['k'] = 41")
alias("unpacked", "a, b = A, B\nb['k'] = 41")
alias("unpacked_from_a_variable", "PAIR = A, B\na, b = PAIR\nb['k'] = 41")
alias("chosen_alias", "t: dict = A if A else B\nt['k'] = 41")
alias("named_in_a_condition", "if not (t := B):\n    t['k'] = 41")
alias("captured", "match A, B:\n    case _, t:\n        t['k'] = 41")
alias("part_of_a_list", "ALL = [A, B]\nALL[1]['k'] = 41")
alias("given_by_a_function", "def table():\n    return B\nt = table()\nt['k'] = 41")
way(
    "loop_removed",
    "A = {}\ndef fill(t):\n    t['k'] = 1\nfor t in [A]: fill(t)\n",
    "def test():\n    assert m.A\n",
    ("for t in [A]: fill(t)", ""),
)
way(
    "loop_over_classes",
    "class A:\n    pass\nfor kind in [A]:\n    kind.limit = 41\n",
    "def test():\n    assert m.A.limit == 41\n",
    ("41", "14"),
)

# Names that a library looks up.

FINDER = {
    "../outside/resolver.py": "import functools, sys\ndef find(text):\n    top, *rest = text.split()[-1].split('.')\n"
    "    return functools.reduce(getattr, rest, sys.modules[top])\n"
}


def looked_up(name, code, text, edit, files=()):
    tests = f"import resolver\ndef test():\n    resolver.find({text!r})\n"
    way(name, code, tests, edit, files=FINDER | dict(files))


looked_up("dotted_name_removed", "def gone():\n    pass\n", "shop.@@.gone", ("gone", "other"))
looked_up("dotted_import_removed", "from os import getpid\n", "shop.@@.getpid", ("getpid", "getppid"))
looked_up("dotted_owner_removed", "class Outer:\n    nested = 1\n", "shop.@@.Outer.nested", ("Outer", "Other"))
looked_up("dotted_name_in_a_line", "def spaced():\n    pass\n", "hook = shop.@@.spaced", ("spaced", "other"))
looked_up(
    "dotted_star_removed",
    "from shop.@@_parts import *\n",
    "shop.@@.STARRED",
    ("from shop.@@_parts import *", ""),
    files={"shop/@@_parts.py": "STARRED = 1\n"},
)
way(
    "not_looked_up_by_a_cast",
    "class Quoted:\n    LIMIT = 1\n",
    "def test():\n    assert m.Quoted.LIMIT == 1\n",
    ("= 1", "= 2"),
    files={"tests/test_casting.py": "from typing import cast\ndef test():\n    cast('other.Quoted', 1)\n"},
)


def pickled(name, edit, code="class Kept:\n    LIMIT = 1\n"):
    tests = "import pickle\ndef test():\n    with open('data/@@', 'rb') as file:\n"
    tests += "        assert pickle.load(file).LIMIT == 1\n"
    way(name, code, tests, edit, files={"data/@@": "cshop.@@\nKept\n)R."})


pickled("pickled_class_renamed", ("Kept", "Other"))
pickled("pickled_class_changed", ("= 1", "= 2"))
way(
    "pickle_in_the_code",
    "class Inline:\n    pass\n",
    "import pickle\ndef test():\n    pickle.loads(b'cshop.@@\\nInline\\n)R.')\n",
    ("Inline", "Other"),
)


def filed(name, code, base):
    """The library keeps a table of the subclasses of its `Tagged`, by their tags."""
    library = f"KNOWN = {{}}\ndef note(cls, *_):\n    KNOWN[getattr(cls, 'tag', '')] = cls\n{base}"
    tests = "import @@_library\ndef test():\n    assert 'old' in @@_library.KNOWN\n"
    code = "from @@_library import Tagged\n" + code
    way(name, code, tests, ("'old'", "'new'"), files={"../outside/@@_library.py": library})


BY_HOOK = "class Root:\n    def __init_subclass__(cls):\n        note(cls)\nclass Tagged(Root):\n    pass\n"
BY_METACLASS = "class Meta(type):\n    __init__ = note\nclass Tagged(metaclass=Meta):\n    pass\n"
filed("filed_by_a_metaclass", "class A(Tagged):\n    tag = 'old'\n", BY_METACLASS)
filed("filed_by_a_base", "class A(Tagged):\n    tag = 'old'\n", BY_HOOK)
filed("filed_from_afar", "class A(Tagged):\n    pass\nclass B(A):\n    pass\nclass C(B):\n    tag = 'old'\n", BY_HOOK)
filed("filed_under_a_condition", "if Tagged:\n    class A(Tagged):\n        tag = 'old'\n", BY_METACLASS)
way(
    "not_filed_by_a_plain_base",
    "import plain\nclass A(plain.Base):\n    tag = 'old'\n",
    "def test():\n    assert m.A.tag == 'old'\n",
    ("'old'", "'new'"),
    files={
        "../outside/plain.py": "class Root(dict):\n    pass\nclass Base(Root):\n    pass\n",
        "tests/test_plain_library.py": "import plain\ndef test():\n    plain.Base()\n",
    },
)

# Classes.

way(
    "attribute_through_a_factory",
    "class A:\n    LIMIT = 1\ndef make():\n    return A()\nONE = make()\n",
    "def test():\n    assert m.ONE.LIMIT == 1\n",
    ("= 1", "= 2"),
)
way(
    "attribute_by_reflection",
    "class A:\n    LIMIT = 1\ndef limit():\n    return A.LIMIT\ndef values(c):\n"
    "    return [v for k, v in vars(c).items() if k.isupper()]\n",
    "def test():\n    assert m.values(m.A) == [1]\n",
    ("= 1", "= 2"),
)
way(
    "attribute_in_a_format",
    "class A:\n    TITLE = 'a'\n    def other(self):\n        return self.TITLE\ndef show(a):\n"
    "    return 'It is {0.TITLE}'.format(a)\n",
    "def test():\n    assert m.show(m.A()) == 'It is a'\n",
    ("'a'", "'b'"),
)
way(
    "new_special_method",
    "class A:\n    x = 1\n",
    "def test():\n    assert m.A()\n",
    ("x = 1", "x = 1\n    def __bool__(self):\n        return False"),
)
way(
    "new_visitor_method",
    "import ast\nclass V(ast.NodeVisitor):\n    found = 0\n",
    "import ast\ndef test():\n    m.V().visit(ast.parse('x'))\n",
    ("found = 0", "found = 0\n    def visit_Name(self, node):\n        raise ValueError"),
)
way(
    "base_changed",
    "class A:\n    n = 1\nclass B:\n    n = 2\nclass C(A):\n    pass\n",
    "def test():\n    assert m.C.n == 1\n",
    ("C(A)", "C(B)"),
)
way(
    "new_subclass",
    "class Base:\n    pass\ndef kinds():\n    return Base.__subclasses__()\n",
    "def test():\n    assert not m.kinds()\n",
    ("def kinds", "class New(Base):\n    pass\ndef kinds"),
)
way(
    "registered_by_subclassing",
    "KINDS = []\nclass Base:\n    def __init_subclass__(cls):\n        KINDS.append(cls)\n# here\n",
    "def test():\n    assert not m.KINDS\n",
    ("# here", "class New(Base):\n    pass"),
)
way(
    "registered_by_a_decorator",
    "JOBS = []\ndef job(f):\n    JOBS.append(f)\n    return f\n# here\n",
    "def test():\n    assert not m.JOBS\n",
    ("# here", "@job\ndef new():\n    pass"),
)
way(
    "registered_by_a_new_import",
    "JOBS = []\n# here\n",
    "def test():\n    assert not m.JOBS\n",
    ("# here", "import shop.@@_parts"),
    files={"shop/@@_parts.py": "from shop.@@ import JOBS\nJOBS.append(1)\n"},
)
way(
    "registration_no_longer_imported",
    "JOBS = []\nimport shop.@@_parts\n",
    "def test():\n    assert m.JOBS\n",
    ("import shop.@@_parts", ""),
    files={"shop/@@_parts.py": "from shop.@@ import JOBS\nJOBS.append(1)\n"},
)
way(
    "new_overload",
    "import functools\n@functools.singledispatch\ndef show(x):\n    return 'any'\n# here\n",
    "def test():\n    assert m.show(1) == 'any'\n",
    ("# here", "@show.register\ndef _(x: int):\n    return 'int'"),
)
way(
    "library_state_at_import",
    "import decimal\n# here\n",
    "import decimal\ndef test():\n    assert decimal.getcontext().prec == 28\n",
    ("# here", "decimal.getcontext().prec = 5"),
    is_wide=True,
)
way(
    "library_state_left_by_a_function",
    "import os\ndef f():\n    return 1\n",
    "import os\ndef test_first():\n    m.f()\ndef test_second():\n    assert 'SHOP_LEFT' not in os.environ\n",
    ("return 1", "os.environ['SHOP_LEFT'] = '1'"),
    is_wide=True,
)

# Docstrings.

way(
    "function_doc",
    'def f():\n    """One."""\n',
    "import inspect\nF = m.f\ndef test():\n    assert inspect.getdoc(F) == 'One.'\n",
    ("One", "Two"),
)
way(
    "class_doc",
    'import abc\nclass A(abc.ABC):\n    """Three."""\n    def say(self):\n        return self.__doc__\n',
    "def test():\n    assert m.A().say() == 'Three.'\n",
    ("Three", "Four"),
)
way(
    "module_doc",
    '"""Five."""\ndef usage():\n    return __doc__\n',
    "def test():\n    assert m.usage() == 'Five.'\n",
    ("Five", "Six"),
)
way(
    "new_doc",
    "def f():\n    pass\n",
    "def test():\n    assert not [g.__doc__ for g in [m.f]][0]\n",
    ("pass", '"""New."""'),
)
way(
    "doc_removed",
    'def f():\n    """Seven."""\n    pass\ndef has_doc(g):\n    return g.__doc__ is not None\n',
    "def test():\n    assert m.has_doc(m.f)\n",
    ('"""Seven."""', ""),
)
way(
    "source_read",
    "def f():\n    pass  # plain\n",
    "import inspect\ndef test():\n    assert 'plain' in inspect.getsource(m.f)\n",
    ("plain", "fancy"),
)

# Files, variables and programs.

way(
    "file_appears",
    "import os\n",
    "import os\ndef test():\n    assert not os.path.exists('data/@@')\n",
    ("data/@@", None, ""),
)
way(
    "file_appears_to_pathlib",
    "",
    "from pathlib import Path\ndef test():\n    assert not Path('data/@@').is_file()\n",
    ("data/@@", None, ""),
)
way(
    "file_globbed_for_parameters",
    "",
    "from pathlib import Path\n"
    "@pytest.mark.parametrize('text', [p.read_text() for p in Path('@@').glob('*')], ids=len)\n"
    "def test(text):\n    assert text == 'a'\n",
    ("@@/one", "a", "b"),
    files={"@@/one": "a"},
)
way(
    "ignored_file",
    "",
    "from pathlib import Path\ndef test():\n    assert Path('private/@@').read_text() == 'a'\n",
    ("private/@@", "a", "b"),
    files={"private/@@": "a", "private/.gitignore": "*\n"},
)
way(
    "file_outside",
    "",
    "from pathlib import Path\ndef test():\n    assert Path('../outside/data/@@').read_text() == 'a'\n",
    ("../outside/data/@@", "a", "b"),
    files={"../outside/data/@@": "a"},
)
way(
    "variable_at_import",
    "import os\nMODE = os.environ.get('SHOP_MODE')\n",
    "def test():\n    assert not m.MODE\n",
    variables={"SHOP_MODE": "1"},
)
way(
    "variable_by_prefix",
    "import os\ndef options():\n    return [name for name in os.environ if name.startswith('SHOP_OPT')]\n",
    "def test():\n    assert not m.options()\n",
    variables={"SHOP_OPT_A": "1"},
)
way(
    "zone",
    "import time\n",
    "def test():\n    assert m.time.timezone != -3600 * 5\n",
    variables={"TZ": "AAA-5"},
    is_wide=True,
)
way(
    "shell_script",
    "",
    "import subprocess\ndef test():\n    assert subprocess.check_output(['sh', 'data/@@.sh']) == b'a'\n",
    ("data/@@.txt", "a", "b"),
    files={"data/@@.sh": "cat data/@@.txt\n", "data/@@.txt": "a"},
)
way(
    "child_without_variables",
    "N = 1\n",
    "import subprocess, sys\ndef test():\n"
    "    subprocess.run([sys.executable, '-B', '-c', 'from shop.@@ import N; assert N == 1'], env={}, check=True)\n",
    ("1", "2"),
)
way(
    "imported_and_run_as_a_script",
    "from shop import @@_parts as parts\nif __name__ == '__main__':\n    print(parts.N)\n",
    "import runpy\ndef test(capsys):\n    runpy.run_path('shop/@@.py', run_name='__main__')\n"
    "    assert capsys.readouterr().out == '1\\n'\n",
    ("shop/@@_parts.py", "1", "2"),
    files={"shop/@@_parts.py": "N = 1\n"},
)
way(
    "reloaded",
    "import os\ndef mode():\n    return 1\nif os.getenv('SHOP_RELOAD'):\n    print(mode())\n",
    "import importlib, sys\ndef test(monkeypatch, capsys):\n    monkeypatch.setenv('SHOP_RELOAD', '1')\n"
    "    importlib.reload(m)\n    assert capsys.readouterr().out == '1\\n'\n",
    ("return 1", "return 2"),
)
way(
    "grandchild",
    "import subprocess, sys\ndef f():\n    return 1\ndef run(code):\n"
    "    subprocess.run([sys.executable, '-c', code], check=True)\n",
    "def test():\n    m.run('from shop.@@ import run; run(\"from shop.@@ import f; assert f() == 1\")')\n",
    ("return 1", "return 2"),
)
way(
    "spawned_pool_kept_open",
    "def f():\n    return 1\n",
    """
    import multiprocessing
    @pytest.fixture(scope="module")
    def pool():
        with multiprocessing.get_context("spawn").Pool(1) as found:
            yield found
    def test_first(pool):
        pool.apply(m.f)
    def test_second(pool):
        assert pool.apply(m.f) == 1
    """,
    ("return 1", "return 2"),
)
way(
    "loop_in_a_thread",
    """
    import queue, threading
    ASKED, ANSWERED = queue.Queue(), queue.Queue()
    def serve():
        while number := ASKED.get():
            ANSWERED.put(number + 1)
    """,
    """
    import threading
    def test_first():
        threading.Thread(target=m.serve, daemon=True).start()
        m.ASKED.put(1)
        m.ANSWERED.get()
    def test_second():
        m.ASKED.put(1)
        m.ASKED.put(0)
        assert m.ANSWERED.get() == 2
    """,
    ("+ 1", "+ 2"),
)

# Libraries.

way(
    "library_of_a_library",
    "import upper\n",
    "def test():\n    assert m.upper.f() == 1\n",
    ("../outside/lower.py", "1", "2"),
    files={"../outside/upper.py": "def f():\n    import lower\n    return lower.N\n", "../outside/lower.py": "N = 1\n"},
)
way(
    "optional_library_installed",
    "try:\n    import speedy\nexcept ImportError:\n    speedy = None\n",
    "def test():\n    assert m.speedy is None\n",
    ("../outside/speedy/__init__.py", None, ""),
)
way(
    "skip_lifted",
    "",
    "def test():\n    pytest.importorskip('latecomer').missing()\n",
    ("../outside/latecomer.py", None, ""),
)

# The runner.

way(
    "marker_removed",
    "",
    "@pytest.mark.skip\ndef test():\n    assert 0\n",
    ("tests/test_@@.py", "@pytest.mark.skip\n", ""),
)
way(
    "skip_condition",
    "OFF = True\n",
    "class TestA:\n    @pytest.mark.skipif(m.OFF, reason='off')\n    def test(self):\n        assert 0\n",
    ("True", "False"),
)
way(
    "module_marker",
    "",
    "pytestmark = pytest.mark.xfail\ndef test():\n    assert 0\n",
    ("tests/test_@@.py", "pytestmark = pytest.mark.xfail\n", ""),
)
way(
    "inherited_test_unskipped",
    "",
    "class Shared:\n    @pytest.mark.skip\n    def test_@@(self):\n        assert 0\nclass TestA(Shared):\n    pass\n",
    ("tests/test_@@.py", "    @pytest.mark.skip\n", ""),
)
way(
    "fixture_overridden",
    "",
    "# here\ndef test(tmp_path):\n    assert tmp_path\n",
    ("tests/test_@@.py", "# here", "@pytest.fixture(name='tmp_path')\ndef nothing():\n    return None"),
)
way(
    "fixture_asked_for_late",
    "def make():\n    return 1\n",
    """
    @pytest.fixture(scope="module")
    def made():
        return m.make()
    def test_first(made):
        pass
    def test_second(request):
        assert request.getfixturevalue("made") == 1
    """,
    ("1", "2"),
)
way(
    "fixture_asked_for_by_a_fixture",
    "def make():\n    return 1\n",
    """
    @pytest.fixture(scope="module")
    def inner():
        return m.make()
    @pytest.fixture(scope="module")
    def outer(request):
        return request.getfixturevalue("inner")
    def test_first(inner):
        pass
    def test_second(outer):
        pass
    def test_third(outer):
        assert outer == 1
    """,
    ("1", "2"),
)
way(
    "teardown_of_a_shared_fixture",
    "def is_clean():\n    return True\n",
    """
    @pytest.fixture(scope="module")
    def checked():
        yield
        assert m.is_clean()
    def test_first(checked):
        pass
    def test_second():
        pass
    """,
    ("True", "False"),
)
way(
    "new_test_that_leaves_something",
    "RATE = 1\n",
    "# here\ndef test():\n    assert m.RATE == 1\n",
    ("tests/test_@@.py", "# here", "def test_new():\n    m.RATE = 2"),
)
way(
    "class_set_up",
    "def make():\n    return 1\n",
    """
    import unittest
    class TestA(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            cls.built = m.make()
        def test_first(self):
            pass
        def test_second(self):
            self.assertEqual(self.built, 1)
    """,
    ("1", "2"),
)
way(
    "new_hook",
    "",
    "def test():\n    pass\n",
    ("tests/conftest.py", None, "def pytest_runtest_call(item):\n    assert '@@' not in item.nodeid\n"),
    is_wide=True,
)
way(
    "new_test_file_with_an_effect",
    "",
    "import os\ndef test():\n    assert 'SHOP_NEW' not in os.environ\n",
    ("tests/test_zz.py", None, "import os\nos.environ['SHOP_NEW'] = '1'\n"),
    is_wide=True,
)
way(
    "new_settings",
    "",
    "import warnings\ndef test():\n    warnings.warn('@@')\n",
    ("pytest.ini", None, "[pytest]\nfilterwarnings = error:@@\n"),
    is_wide=True,
)

# What the code is, apart from what it does.

way(
    "no_longer_a_generator",
    "def f():\n    yield 1\n",
    "def test():\n    assert m.f().close\n",
    ("yield 1", "return [1]"),
)
way(
    "made_abstract",
    "import abc\nclass A(abc.ABC):\n    def g(self):\n        return self.g\ndef make():\n    return A()\n",
    "def test():\n    assert m.make()\n",
    ("    def g", "    @abc.abstractmethod\n    def g"),
)
way(
    "quoted_annotation",
    "class Old:\n    pass\ndef f(x: 'Old'):\n    pass\n",
    "import typing\ndef test():\n    typing.get_type_hints(m.f)\n",
    ("class Old", "class New"),
)
way(
    "named_in_a_data_file",
    "def hook():\n    pass\n",
    "import finder\ndef test():\n    with open('data/@@') as file:\n        finder.find(file.read())\n",
    ("hook", "other"),
    files={
        "data/@@": "shop.@@:hook",
        "../outside/finder.py": "import sys\ndef find(text):\n    a, b = text.split(':')\n"
        "    getattr(sys.modules[a], b)",
    },
)
way(
    "shared_logger",
    "import logging\nlog = logging.getLogger('@@')\nlog.setLevel(10)\n",
    "import logging\ndef test():\n    assert logging.getLogger('@@').level == 10\n",
    ("10", "20"),
    is_wide=True,
)

# Order.

way(
    "imports_swapped",
    "JOBS = []\nimport shop.@@_a\nimport shop.@@_b\n",
    "def test():\n    assert m.JOBS == ['a', 'b']\n",
    ("_a\nimport shop.@@_b", "_b\nimport shop.@@_a"),
    files={f"shop/@@_{name}.py": f"from shop.@@ import JOBS\nJOBS.append({name!r})\n" for name in "ab"},
)
way(
    "tests_swapped",
    "SEEN = []\n",
    "def test_a():\n    m.SEEN.append(1)\n# here\ndef test_b():\n    assert m.SEEN\n",
    ("tests/test_@@.py", "def test_a():\n    m.SEEN.append(1)\n", ""),
    ("tests/test_@@.py", "assert m.SEEN\n", "assert m.SEEN\ndef test_a():\n    m.SEEN.append(1)\n"),
)
way(
    "preparing_test_deleted",
    "SET = {}\ndef prepare():\n    SET['a'] = 1\n",
    "def test_a():\n    m.prepare()\ndef test_b():\n    assert m.SET\n",
    ("tests/test_@@.py", "def test_a():\n    m.prepare()\n", ""),
)
