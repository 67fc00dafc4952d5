"""The manual agrees with the code: its snippets, links, compile errors and list of public names."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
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


def public_names(*namespaces):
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
                if "::" not in name:
                    yield name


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
        reference = " ".join(re.findall(r"`([^`]+)`", (ROOT / "docs/reference.md").read_text()))
        self.assertEqual(names - set(re.findall(r"\w+", reference)), set())
        uses = bare((ROOT / "tests/manual/public_names.cu").read_text().replace(" ", "~"), "cpp")
        self.assertEqual(names - set(re.findall(r"tg::(?:emulator::)?(\w+)", uses)), set())

    def test_every_name_of_the_run_time_compiler_is_in_the_reference_and_in_use(self):
        names = set(public_names("tilegemm::jit"))
        self.assertLessEqual({"gemm", "Call", "settings", "relu"}, names)
        section = (ROOT / "docs/reference.md").read_text().split("(jit.md)")[1].split("\n## ")[0]
        self.assertEqual(names - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", section)))), set())
        uses = "".join(file.read_text() for file in ROOT.glob("tests/jit/*_test.c*"))
        self.assertEqual(names - set(re.findall(r"jit::(\w+)", uses)), set())


if __name__ == "__main__":
    unittest.main()
