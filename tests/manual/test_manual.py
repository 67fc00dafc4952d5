"""The manual agrees with the code: its snippets, links, compile errors, public names and signatures."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")]
JIT_REFERENCE = ROOT / "docs/reference/jit.md"
REFERENCE = [ROOT / "docs/reference.md", *ROOT.glob("docs/reference/*.md")]
HEADERS = [path for path in ROOT.glob("include/**/*.hpp") if path.name != "declarations.hpp"]
COMPILED = {
    "cpp": [
        "examples/*.cu",
        "examples/*.[ch]pp",
        "tests/compile_fail/mistakes.cu",
        "tests/jit/*_test.c*",
        "tests/manual/*_test.c*",
        "tests/manual/layers.*",
        "tests/plain_kernels.cu",
    ],
    "cmake": ["tests/package/user/**/CMakeLists.txt"],
}
HIDDEN = '[[gnu::visibility("hidden")]]'
COMMENT = {"cpp": "//", "cmake": "#"}

# A block marked `cpp` is a snippet. One marked `c++` has the reference's declarations, which leave these out.
DECLARATIONS = r"(?s)```c\+\+\n(.*?)```"
LEFT_OUT = [
    r"//.*|(?m:^#.*)",
    r"\[\[.*?\]\]|\b(static|inline|TILEGEMM_\w+)\b",
    r"\brequires ?\((?:[^()]|\([^()]*\))*\)",
    r",\s*std::enable_if_t<[^;{]*?, int> = 0",
    r"(,\s*)?detail::(arch::Site|Crop crop) = \{\}",
]


def bare(code, language):
    """Without comments and spaces, and without the lines on which a test checks the snippet's last call."""
    return re.sub(rf"{COMMENT[language]}.*|\n +expect(_product)?\(.*;(?=\n)|\s", "", code)


def is_cut_from(snippet, source, language):
    """An ellipsis stands for any lines, and so does the end of an #include."""
    pieces = re.split(rf"{COMMENT[language]} \.\.\..*|(?<=\.hpp>)", snippet)
    return re.search(".*".join(re.escape(bare(piece, language)) for piece in pieces), source) is not None


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"\]\(.*?\)", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def compile_errors():
    for header in HEADERS:
        for literals in re.findall(r'(?:static_assert\([^;"]*|#error )((?:"[^"]*"\s*)+)', header.read_text()):
            yield "".join(re.findall(r'"([^"]*)"', literals))


def public_names(*namespaces, functions_only=False):
    """Relies on clang-format: what a namespace declares starts in the first column."""
    for header in HEADERS:
        scopes = []
        for line in header.read_text().splitlines():
            if opened := re.match(r"(?:inline )?namespace (\S*) ?\{$", line):
                scopes.append(opened[1])
            elif line.startswith("}  // namespace"):
                scopes.pop()
            elif "::".join(scopes) in namespaces and re.match(r"(?!template |namespace |.* operator\W)[\w\[]", line):
                declared = re.match(r"(?:struct|class|enum class|concept|using) (?:\[\[\w+\]\] )?([\w:]+)", line)
                name = (declared or re.search(r"([\w:]+)(?:\(| =|\{)", line.removeprefix(HIDDEN)))[1]
                if "::" not in name and (not functions_only or (not declared and f" {name}(" in line)):
                    yield name


def names_in(page):
    """The words of a page's declarations and inline code."""
    pieces = re.split(DECLARATIONS, page.read_text())
    code = [re.sub(r"//.*", "", block) for block in pieces[1::2]] + re.findall(r"`([^`]+)`", "".join(pieces[::2]))
    return set(re.findall(r"\w+", " ".join(code)))


def tokens(code):
    """Puts one space after each token. Only the braces of a body stay braces, and `@` stands for a /* comment */."""
    for pattern in LEFT_OUT:
        code = re.sub(pattern, "", code)
    code = re.sub(r"(?<=[<,])(\s*)detail::\w+ (?=\w+[,>])", r"\1class ", code)  # A constrained template parameter.
    code = re.sub(r"(= |\w)\{([^{}]*)\}", r"\1[\2]", re.sub(r"/\*.*?\*/", "@", code))
    return "".join(token + " " for token in re.findall(r"\w+|::|\S", code))


def declarations(block):
    """Yields each declaration at namespace scope as a list: itself, and then its members."""
    for head, body in re.findall(r"([^;{]+)(?:\{ ([^}]*)\} )?; ", tokens(block)):
        yield [head, *filter(None, body.split("; "))]


def declares(header, declaration):
    """Whether the header has it word for word, up to its initializer, its bases or its body, and then its members."""
    head, *members = (
        r"(?<=[;{}:] )" + re.escape(part).replace("@", r"(?:[^;{},<]|<[^<>]*>|<)+?") + r"(?=[;{}:,=\[])"
        for part in declaration
    )
    found = re.search(head, header)
    return found is not None and all(re.search(member, header[found.end() :]) for member in members)


class Manual(unittest.TestCase):
    def test_every_snippet_is_cut_from_compiled_code(self):
        for language, patterns in COMPILED.items():
            sources = [bare(file.read_text(), language) for pattern in patterns for file in ROOT.glob(pattern)]
            snippets = [
                found for page in PAGES for found in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())
            ]
            self.assertTrue(snippets)
            for snippet in snippets:
                with self.subTest(snippet):
                    self.assertTrue(any(is_cut_from(snippet, source, language) for source in sources))

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"(?s)```.*?```|`[^`]*`", "code", page.read_text())
            for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists() and (not anchor or anchor in anchors(target)))

    def test_the_readme_lists_every_page(self):
        readme = (ROOT / "README.md").read_text()
        self.assertEqual([page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme], [])

    def test_cmake_and_the_macro_give_one_version(self):
        version = re.search(r"tilegemm VERSION (\d+)\.(\d+)\.(\d+)", (ROOT / "CMakeLists.txt").read_text())
        major, minor, patch = map(int, version.groups())
        macros = (ROOT / "include/tilegemm/core/macros.hpp").read_text()
        self.assertIn(f"TILEGEMM_VERSION {10000 * major + 100 * minor + patch}\n", macros)

    def test_every_compile_error_is_explained(self):
        cells = re.findall(r'(?m)^\| (".*?") \|', (ROOT / "docs/compile-errors.md").read_text())
        phrases = re.findall(r'"([^"]+)"', " ".join(cells))
        errors = list(compile_errors())
        self.assertEqual([error for error in errors if not any(phrase in error for phrase in phrases)], [])
        self.assertEqual([phrase for phrase in phrases if not any(phrase in error for error in errors)], [])

    def test_the_readme_quotes_a_real_error(self):
        quoted = re.search(r'(?s)static assertion failed with "(.*?)"', (ROOT / "README.md").read_text())[1]
        self.assertIn(" ".join(quoted.split()), list(compile_errors()))

    def test_every_public_name_is_in_the_reference_and_in_use(self):
        names = set(public_names("tilegemm", "tilegemm::emulator"))
        self.assertLessEqual({"gemm", "Status", "relu", "RowMajor", "Epilogue", "last_report"}, names)
        self.assertEqual(names.difference(*(names_in(page) for page in REFERENCE if page != JIT_REFERENCE)), set())
        uses = bare((ROOT / "tests/manual/public_names.cu").read_text().replace(" ", "~"), "cpp")
        self.assertEqual(names - set(re.findall(r"tg::(?:emulator::)?(\w+)", uses)), set())

    def test_every_name_of_the_run_time_compiler_is_in_the_reference_and_in_use(self):
        names = set(public_names("tilegemm::jit"))
        self.assertLessEqual({"gemm", "Call", "settings", "relu"}, names)
        self.assertEqual(names - names_in(JIT_REFERENCE), set())
        uses = "".join(file.read_text() for file in ROOT.glob("tests/jit/*_test.c*"))
        self.assertEqual(names - set(re.findall(r"jit::(\w+)", uses)), set())

    def test_the_reference_links_its_parts(self):
        entry, *parts = REFERENCE
        self.assertEqual([part.name for part in parts if f"(reference/{part.name})" not in entry.read_text()], [])

    def test_every_declaration_in_the_reference_is_in_a_header(self):
        headers = [tokens(header.read_text()) for header in HEADERS]
        for page in REFERENCE:
            blocks = re.findall(DECLARATIONS, page.read_text())
            self.assertTrue(blocks)
            self.assertNotIn("detail::", "".join(blocks))
            for declaration in (found for block in blocks for found in declarations(block)):
                with self.subTest(page=page.name, declaration="; ".join(declaration)):
                    self.assertTrue(any(declares(header, declaration) for header in headers))

    def test_every_public_function_has_a_signature(self):
        typed = [page for page in REFERENCE if page != JIT_REFERENCE]
        for pages, namespaces in (typed, ["tilegemm", "tilegemm::emulator"]), ([JIT_REFERENCE], ["tilegemm::jit"]):
            code = "".join(tokens(block) for page in pages for block in re.findall(DECLARATIONS, page.read_text()))
            functions = set(public_names(*namespaces, functions_only=True))
            self.assertIn("gemm", functions)
            self.assertEqual(functions - set(re.findall(r"(\w+) \(", code)), set())

    def test_a_wrong_declaration_is_noticed(self):
        header = tokens("namespace n { struct S { template <class T> int f(T x, detail::Y y, int z = 1) const {} }; }")
        right = "struct S { template <class T> int f(T x, /* a Y */ y, int z = 1) const; };"
        self.assertTrue(declares(header, *declarations(right)))
        mistakes = {"S": "R", "int f": "void f", "T x": "T w", "T x, ": "", " = 1": "", "template <class T>": ""}
        for old, new in mistakes.items():
            with self.subTest(old):
                self.assertFalse(declares(header, *declarations(right.replace(old, new))))


if __name__ == "__main__":
    unittest.main()
