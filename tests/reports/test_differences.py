"""The differ that the dashboard, the feed and messages share."""

import difflib
import re
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from crawler.reports import differences
from crawler.reports.differences import MOST_ALIGNED, MOST_LINES, compare, group, unified

FILLER = " ".join(f"word{n}" for n in range(1500))


def shown(difference):
    signs = {"old": "-", "new": "+", "same": " ", "gap": "~"}
    return [
        signs[line.kind] + "".join(f"[{t}]" if marked and t else t for t, marked in line.pieces)
        for line in difference.lines
    ]


def test_words_are_marked_after_an_inserted_paragraph():
    old = "Permits\nThe permit costs 1,200.50 euros a year."
    new = "Permits\nThe office is closed for a week.\nThe permit costs 1,300.50 euros a year."
    assert shown(compare(old, new)) == [
        "+The office is closed for a week.",
        "-The permit costs [1,200.50] euros a year.",
        "+The permit costs [1,300.50] euros a year.",
    ]


def test_similar_rows_are_paired_with_their_own_new_form():
    old = "Adult ticket 5 euros\nChild ticket 2 euros"
    new = "Senior ticket 4 euros\nAdult ticket 6 euros\nChild ticket 3 euros"
    assert shown(compare(old, new))[:3] == [
        "+Senior ticket 4 euros",
        "-Adult ticket [5] euros",
        "+Adult ticket [6] euros",
    ]


def test_a_long_paragraph_is_whole_and_its_brief_form_keeps_every_edit():
    old, new = (f"{FILLER} {a} {FILLER} {b} {FILLER}" for a, b in (("ten", "May"), ("two", "June")))
    found = compare(old, new)
    assert [line.text for line in found.lines] == [old, new] and not found.is_cut
    brief = found.brief(margin=10)
    assert shown(brief)[1] == "+… word1499 [two] word0 … word1499 [June] word0 …"
    assert not brief.is_cut


def test_words_that_were_only_added_have_their_place_in_the_old_line():
    brief = compare(f"{FILLER} is open {FILLER}", f"{FILLER} is not open {FILLER}").brief(margin=6)
    assert shown(brief) == ["-… is open …", "+… is [not ]open …"]


def test_scripts_without_spaces_and_with_combining_marks():
    found = compare(
        "図書館は月曜日に休館します。料金は300円です。",
        "図書館は火曜日に休館します。料金は500円です。",
    )
    assert shown(found)[1] == "+図書館は[火]曜日に休館します。料金は[500]円です。"
    assert shown(compare("आज पुस्तकालय खुला है", "आज पुस्तकालय बंद है"))[1] == "+आज पुस्तकालय [बंद] है"


def test_unrelated_lines_get_no_marks():
    old, new = "The pool is open on all days of the week.", "Evacuate the river meadows."
    assert shown(compare(old, new)) == [f"-{old}", f"+{new}"]


def test_context_surrounds_each_edit():
    old = "\n".join("abcdefghi")
    found = compare(old, old.replace("c", "X").replace("h", "Y"), context=1)
    assert shown(found) == [" b", "-c", "+X", " d", "~", " g", "-h", "+Y", " i"]
    assert compare(old, old, context=1).lines == ()


def test_whatever_leaves_out_an_edit_says_so():
    many = "\n".join(f"row {n}" for n in range(MOST_LINES + 1))
    assert compare("", many).is_cut and len(compare("", many).lines) == MOST_LINES
    assert compare("", FILLER).brief().is_cut
    two = compare("fee 1\nfine 1", "fee 2\nfine 2")
    assert shown(two.brief(3)) == ["-fee [1]", "+fee [2]"] and two.brief(3).is_cut
    middle = "\n".join(f"row {n}" for n in range(MOST_ALIGNED + 5))
    huge = compare(f"{middle}\nend", f"start\n{middle}\nthe end")
    assert shown(huge) == ["+start"] and huge.is_cut


def test_the_same_edit_on_many_pages_is_one_group():
    def page(name, own=""):
        return compare(f"{name} – Old Town\nText", f"{name} – New Town\nText\n{own}")

    pages = {"a": page("Fees"), "b": page("Parks", "Closed today"), "c": page("Dogs")}
    groups = group(pages | {"d": compare("x", "x")}, "https://example.org/{}".format)
    assert [(each.pages, shown(each.difference)) for each in groups] == [
        (["a", "b", "c"], ["-Fees – [Old] Town", "+Fees – [New] Town"]),
        (["b"], ["+Closed today"]),
        (["d"], []),
    ]


def test_sites_share_a_whole_edit_but_not_one_line_of_an_entry():
    added = {"a/1": "Fair\nOn Sunday", "b/1": "Fair", "c/1": "Closed", "d/1": "Closed"}
    pages = {page: compare("Text", f"Text\n{lines}") for page, lines in added.items()}
    assert [(each.pages, shown(each.difference)) for each in group(pages, "https://{}".format)] == [
        (["a/1"], ["+Fair", "+On Sunday"]),
        (["b/1"], ["+Fair"]),
        (["c/1", "d/1"], ["+Closed"]),
    ]


LINES = st.lists(st.text("ab 1.語", min_size=1, max_size=12).filter(str.strip), max_size=6)


@given(LINES, LINES)
def test_a_difference_with_all_its_context_holds_both_texts(old, new):
    lines = compare("\n".join(old), "\n".join(new), context=10).lines
    if old != new:
        assert [line.text for line in lines if line.kind != "new"] == old
        assert [line.text for line in lines if line.kind != "old"] == new


@given(*[st.lists(st.sampled_from("abcde"), max_size=40)] * 2, st.sampled_from([4, 8, 100]))
def test_a_unified_diff_patches_the_old_text_into_the_new(old, new, window):
    with mock.patch.object(differences, "MOST_ALIGNED", window):
        lines = list(unified(old, new))
    patched, rest = [], list(old)
    for line in lines:
        if hunk := re.match(r"@@ -(\d+)(,0 )?", line):
            while len(old) - len(rest) < int(hunk[1]) - (not hunk[2]):
                patched.append(rest.pop(0))
            continue
        if line[0] != "+":
            assert rest.pop(0) == line[1:]
        if line[0] != "-":
            patched.append(line[1:])
    assert patched + rest == new


def test_a_unified_diff_has_the_usual_hunks():
    old = [f"row {n}" for n in range(40)]
    edited = ["first", *old[:6], *old[7:20], "new", *old[21:]]
    for sides in ((old, edited), ([], ["a"]), (["a"], []), (old, old)):
        assert list(unified(*sides)) == list(difflib.unified_diff(*sides, lineterm=""))[2:]


def test_a_unified_diff_of_a_long_table_shows_just_the_changed_rows():
    old = [f"row {n}" for n in range(2 * MOST_ALIGNED + 2)]
    new = [f"{row} changed" if n % 2 else row for n, row in enumerate(old)]
    assert [line[1:] for line in unified(old, new) if line[0] == "-"] == old[1::2]
