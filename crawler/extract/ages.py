"""Ages, clocks and view counters, which move by themselves and so are no edit of a page."""

import re
from collections.abc import Iterable
from datetime import datetime

from webbase.page_content import Content

_LONGEST_NOTE = 300
"""A sentence with more characters than this is prose, and no note of a time or a count."""
_MOST_WORDS = 9
"""A sentence that only says when something was posted, or how often read, has no more words."""
_CLOCK_ERROR = 15
"""A page's clock may differ by so many seconds from the time at which we loaded it."""
_ZONE_STEP, _HALF_DAY = 15 * 60, 12 * 3600

# English, German, Dutch, French, Spanish, Portuguese, Italian, the Nordic languages, Polish,
# Czech, Russian, Ukrainian, Turkish, Indonesian, Arabic, Chinese, Japanese and Korean.
_UNIT = (
    r"(?:se[ckg][ou]nd|se[ck]|min|hour|hr|day|week|wk|month|year|yr|moment|stund|std|tag|woche"
    r"|monat|jahr|uur|uren|dag|weken|maand|jaar|jaren|heure|jour|semaine|mois|année|hora|d[ií]a"
    r"|semana|m[eê]s|a[ñn][no]|or[ae]|giorn|settiman|tim|døgn|veck|u[gk]e|mån|år|godzin|dzie|dn"
    r"|ty[dg]|miesi|rok|lat|hodin|týd|měsíc|let|секунд|минут|хвилин|час|годин|день|дн|недел|тиж"
    r"|месяц|місяц|год|лет|рік|рок|saniye|dakika|saat|gün|hafta|yıl|detik|menit|jam|hari|bulan"
    r"|tahun|ثاني|ثوان|دقيق|دقائق|ساع|يوم|أيام|أسبوع|أسابيع|شهر|أشهر|سن)\w{0,4}|ans?|ay|mo|[smhdjwy]"
)
# Hundreds of seconds or days are an age, and hundreds of years are history.
_NUMBER = (
    r"\d{3}(?! ?(?:y|ja|a[nñ]|år|l[ae]t|rok|лет|год\b|года|рок|рік|tahun|سن))"
    r"|\d{1,2}|(?:half )?an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:a )?few|a couple(?: of)?|several|ein\w*|wenigen|een|én|en|ett?|un[aeo]?|un['’]"
    r"|unos|uma?|quelques|pochi|qualche|несколько|bir"
)
_ABOUT = (
    r"about|over|almost|less than|more than|etwa|fast|mehr als|weniger als|ongeveer|environ"
    r"|presque|(?:plus|moins) d(?:e|['’])|(?:cerca|alrededor|más|mais|menos) de|casi|circa|около"
)
_SPAN = rf"(?:(?:{_ABOUT}) ?)?(?:(?:{_NUMBER}) ?(?:{_UNIT})\.?(?:,| and| und| et| y)? ?){{1,3}}"
_AGO_AFTER = r"ago|geleden|fa|atrás|sedan|siden|temu|назад|тому|önce|(?:yang )?lalu"
_AGO_BEFORE = r"vor|il y a|hace|há|před|منذ|قبل"
_RECENTLY = (
    r"just now|moments ago|today|yesterday|last (?:week|month|year)|gerade eben|heute"
    r"|(?:vor)?gestern|zojuist|vandaag|gisteren|à l['’]instant|aujourd['’]hui|(?:avant-)?hier"
    r"|ahora mismo|hoy|(?:ante)?ayer|agora mesmo|hoje|ontem|oggi|ieri|i ?dag|i ?går|dzisiaj"
    r"|wczoraj|dnes|včera|только что|сегодня|вчера|сьогодні|вчора|bugün|dün|kemarin|어제|오늘|방금"
)
_AGE = re.compile(
    rf"\b(?:(?:{_SPAN}|(?:{_UNIT}) )(?:{_AGO_AFTER})|(?:{_AGO_BEFORE}) (?:{_SPAN}|{_UNIT})"
    rf"|{_RECENTLY})(?:\b|(?<=[ .]))"
    r"|(?<!\d)\d{1,2} ?[个個かヶカ]?(?:秒|分[钟鐘]?|小[时時]|時間|天|日|[周週]間?|月|年"
    r"|초|분|시간|일|주|개월|달|년) ?[前전]|刚刚|剛剛|昨[天日]|今[天日]|たった今",
    re.I,
)
_COUNT = r"\d+(?:[., ]\d{3})*(?:[.,]\d)?(?: ?(?:k|m|mil|тыс\.?)\b|[万萬])?"
_VIEWS = (
    r"(?:page ?)?views?|hits?|reads|(?:seiten)?aufrufe?|zugriffe?|ansichten|weergaven?|vues?"
    r"|affichages?|vistas?|visualizaciones|visualizações|visualizzazioni|visningar|visninger"
    r"|wyświetle\w+|odsłon\w?|zobrazení|просмотр\w*|перегляд\w*|görüntülen?me|مشاهد\w+|조회수?"
)
_SEEN = (
    r"viewed|read|accessed|visited|downloaded|gelesen|angesehen|aufgerufen|bekeken|gelezen"
    r"|lue?|vue?|consultée?|vist[oa]|leíd[oa]|lid[oa]|lett[oa]|dilihat|dibaca"
)
_TIMES = r"times?|mal|keer|fois|veces|vez|vezes|volt[ae]|kali"
_COUNTER = re.compile(
    rf"\b(?:{_COUNT} ?(?:{_VIEWS})(?! of\b)"
    rf"|(?:{_VIEWS}|view count|visitor number)(?: ?:)? ?{_COUNT}"
    rf"|(?:{_SEEN}):? {_COUNT} (?:{_TIMES})|{_COUNT}[ -](?:{_TIMES}) (?:{_SEEN}))\b"
    rf"|(?:浏览|瀏覽|阅读|閱讀|点击|閲覧)(?:次?[数數]|量)?[:： (（]*{_COUNT}"
    rf"|{_COUNT} ?(?:次(?:浏览|瀏覽|阅读|观看)|回(?:閲覧|視聴))",
    re.I,
)
_TIME_TO_BUILD = re.compile(r"(?<![\d.,:])0[.,]\d{3,} ?(?:s\b|se[ckg]|сек|秒)", re.I)
"""Thousandths of a second, as in "Page created in 0.042 seconds"."""
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d\d?):(\d\d):(\d\d)(?!:?\d)(?: ?[ap]m\b)?", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?= [^a-z\d])|(?<=[。！？])")


def is_only_older(old: Content, new: Content, loaded: tuple[datetime, datetime] | None) -> bool:
    """Whether two texts differ, and in nothing but their ages, clocks and counters.

    `loaded` says when each of them was loaded, if that is known.
    """
    before, after = (f"{each.title}\n{each.text}".split("\n") for each in (old, new))
    if before == after or len(before) != len(after):
        return False
    were, are = _reworded_times(old, new), _reworded_times(new, old)
    edits = [(was, now) for was, now in zip(before, after, strict=True) if was != now]
    if loaded:
        edits = [(was, _with_clocks_set_back(was, now, loaded)) for was, now in edits]
    return all(
        without_ages(was) == without_ages(now) or _without(was, were) == _without(now, are)
        for was, now in edits
    )


def without_ages(line: str) -> str:
    """The line with a gap for each age and counter, except in prose, where a person wrote it."""
    return "".join(
        part if _is_prose(part) else _with_gaps(part) for part in _SENTENCE_END.split(line)
    )


def _with_gaps(note: str) -> str:
    for moving in (_AGE, _COUNTER, _TIME_TO_BUILD):
        note = moving.sub("\0", note)
    return note.replace("\0 ", "\0")


def is_duration(words: str) -> bool:
    return bool(re.fullmatch(_SPAN, words, re.I))


def _is_prose(part: str) -> bool:
    if len(part) > _LONGEST_NOTE or part.endswith("。"):
        return True
    return part.endswith((".", "!", "?")) and len(_AGE.sub("", part).split()) > _MOST_WORDS


def _with_clocks_set_back(was: str, now: str, loaded: tuple[datetime, datetime]) -> str:
    """The new line, in which each running clock shows what it did in the old one."""
    earlier = _TIME_OF_DAY.finditer(was)

    def set_back(new: re.Match[str]) -> str:
        old = next(earlier, None)
        return old[0] if old and _is_clock(old, new, loaded) else new[0]

    return _TIME_OF_DAY.sub(set_back, now)


def _is_clock(old: re.Match[str], new: re.Match[str], loaded: tuple[datetime, datetime]) -> bool:
    """Whether both show the time at which they were loaded, in one and the same time zone."""
    # People write whole minutes, and a crawl that starts on the hour may well meet them.
    if old[3] == new[3] == "00":
        return False
    leads = [
        _seconds(*map(int, shown.groups())) - _seconds(at.hour, at.minute, at.second)
        for shown, at in zip((old, new), loaded, strict=True)
    ]
    zone = round(leads[0] / _ZONE_STEP) * _ZONE_STEP
    return all((lead - zone + _CLOCK_ERROR) % _HALF_DAY <= 2 * _CLOCK_ERROR for lead in leads)


def _seconds(hour: int, minute: int, second: int) -> int:
    return 3600 * hour + 60 * minute + second


def _reworded_times(page: Content, other: Content) -> set[str]:
    """The page's words for the moments that the other names too, but in other words."""
    theirs = set(other.metadata.times)
    moments = {time.partition("\n")[0] for time in theirs}
    own = (time.partition("\n") for time in page.metadata.times if time not in theirs)
    return {words for moment, _, words in own if moment in moments}


def _without(line: str, phrases: Iterable[str]) -> str:
    for phrase in sorted(phrases, key=len, reverse=True):
        line = re.sub(rf"(?<!\d){re.escape(phrase)}(?!\d)", "\0", line)
    return without_ages(line)
