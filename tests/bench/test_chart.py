"""chart.py on the benchmark's CSV, as people and spreadsheets save it."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADER = "group,layout,m,n,k,kernel,baseline_us,tilegemm_us,ratio,floor_us\n"
ROWS = "square,nt,512,512,512,plain,3.26,3.17,1.028,0.51\ntrain,nn,8192,768,3072,tuned,5.78,6.20,0.932,2.68\n"
CLEAN = HEADER + ROWS


def chart(text, encoding="utf-8", options=()):
    """The picture's labels and values, or None if there is no picture, and what was said."""
    with tempfile.TemporaryDirectory() as directory:
        table, picture = Path(directory, "in.csv"), Path(directory, "out.svg")
        table.write_bytes(text.encode(encoding))
        command = [sys.executable, ROOT / "tools/bench/chart.py", table, picture, *options]
        result = subprocess.run(command, capture_output=True, text=True)
        assert picture.exists() == (result.returncode == 0), result.stderr
        texts = re.findall(r">([^<]+)</text>", picture.read_text(encoding="utf-8"))[1:] if picture.exists() else None
        return texts, result.stderr


class Chart(unittest.TestCase):
    bars = ["square nt 512×512×512", "1.03", "train nn 8192×768×3072 (tuned)", "0.93"]

    def test_every_ordinary_form_gives_the_same_bars(self):
        forms = {
            "clean": CLEAN,
            "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
            "semicolons": CLEAN.replace(",", ";"),
            "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("8192", "8.192"),
            "tabs": CLEAN.replace(",", "\t"),
            "spaces": CLEAN.replace(",", " , "),
            "capitals": HEADER.upper() + ROWS.replace("plain", "Plain").replace("nn", "NN"),
            "a title and blank rows": "H100, March\n\n" + CLEAN + " \n,,,\n",
            "formatted sizes": CLEAN.replace("8192", '"8,192"').replace("768", "768.0"),
            "two files joined": HEADER + ROWS.replace("\ntrain", f"\n{HEADER}train"),
        }
        for name, text in forms.items():
            with self.subTest(name):
                self.assertEqual(chart(text), (self.bars, ""))

    def test_a_row_of_totals_is_left_out_aloud(self):
        for row in ["Total,,8704,1280,3584,,9.04,9.37,1.96,3.19", ",,,,,geometric mean,,,0.98,"]:
            bars, said = chart(CLEAN + row)
            self.assertEqual(bars, self.bars)
            self.assertIn("line 4 sums up", said)

    def test_a_refusal_names_its_cause(self):
        for text, cause in [
            ("", "it is empty"),
            (HEADER, "no rows"),
            (ROWS, "no line is a header"),
            (CLEAN.replace("ratio", "speedup"), "line 1 has no columns named 'ratio'"),
            (CLEAN.replace("floor_us", "Ratio"), "line 1 has 2 columns named 'ratio'"),
            (CLEAN.replace("0.932", "0,932"), "line 3 has 11 values, and the header has 10"),
            (CLEAN.replace("0.932", '"0,932"'), "line 3, ratio is '0,932'"),
            (CLEAN.replace("0.932", "inf"), "line 3, ratio is 'inf'"),
            (CLEAN.replace("768", "7.5"), "line 3, n is '7.5'"),
            (CLEAN.replace("train", ""), "line 3, group is empty"),
            (CLEAN + "Summe,,8704,1280,3584,,9.04,9.37,1.96,3.19", "line 4, layout is ''"),
        ]:
            with self.subTest(cause):
                bars, said = chart(text)
                self.assertEqual((bars, len(said.splitlines())), (None, 1))
                self.assertIn(cause, said)
        self.assertIn("not UTF-8", chart(CLEAN, "utf-16")[1])

    def test_speed_against_m_has_a_panel_for_each_layer_with_several(self):
        more = "square,nt,4096,512,512,plain,10,5,2,1\n"
        texts, said = chart(CLEAN + more, options=["--against-m"])
        self.assertEqual(([text for text in texts if "K =" in text], said), (["nt, N = 512, K = 512"], ""))
        # The faster of the two makes 429 TFLOP/s.
        self.assertEqual([text for text in texts if text in ("400", "600", "800")], ["400", "600"])
        self.assertIn("several values of M", chart(CLEAN, options=["--against-m"])[1])

    def test_the_published_suite_has_a_bar_for_each_row(self):
        text = (ROOT / "docs/suite.csv").read_text()
        self.assertEqual(len(chart(text)[0]), 2 * (len(text.splitlines()) - 1))


if __name__ == "__main__":
    unittest.main()
