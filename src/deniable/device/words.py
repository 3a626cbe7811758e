"""The words that tools and languages have for yes, for no, and for giving no answer.

All are folded. Left out are those that also mean something else in such a column: "na" is no in
Bengali and missing anywhere, and "x" is a tick on paper and no in Japan.
"""

import re

_PAIRS = """
    yes/no y/n true/false t/f on/off ☑/☐ ✓/✗ ✔/✘ ○/×
    checked/unchecked checked/not_checked selected/unselected selected/not_selected
    ticked/unticked ticked/not_ticked mentioned/not_mentioned quoted/not_quoted
    ja/nein ja/nee ja/nej ja/nei já/nei oui/non sí/no si/no sì/no sim/não sim/nao
    kyllä/ei jah/ei jā/nē taip/ne tak/nie ano/ne áno/nie da/ne da/nu igen/nem evet/hayır evet/hayir
    да/нет да/не так/ні ναι/όχι ναί/οχι כן/לא نعم/لا بله/خیر हाँ/नहीं हां/नहीं হ্যাঁ/না ใช่/ไม่ใช่
    ใช่/ไม่ ya/tidak có/không oo/hindi ndiyo/hapana ndio/hapana
    はい/いいえ 是/否 是/不是 예/아니요 네/아니오
    wahr/falsch vrai/faux verdadero/falso verdadeiro/falso vero/falso waar/onwaar sant/falskt
    sand/falsk sann/usann tosi/epätosi prawda/fałsz pravda/nepravda igaz/hamis doğru/yanlış
    истина/ложь coché/non_coché ausgewählt/nicht_gewählt genannt/nicht_genannt
"""
PAIRS = {tuple(pair.replace("_", " ").split("/")) for pair in _PAIRS.split()}
YES_NO = {word: word == pair[0] for pair in PAIRS for word in pair}

# How the label of a code such as 99 starts.
NO_ANSWER = re.compile(
    r"(i )?(do not|don'?t|can'?t|cannot) (know|say|remember|choose)|(i )?(prefer|rather) not"
    # "Declined a lot" and "Unknown to me" are points of a scale.
    r"|(refus\w*|declined|missing|skip(ped)?|unknown)( (to )?(answer|say|respond|data|value))?"
    r"(?! ?\w)|dk\b|n/a\b|inapplicable|does not apply"
    r"|no (answer|response|opinion)|not (applicable|answered|asked|stated|sure)"
    r"|weiss nicht|keine angabe|verweigert|ne sai[st] pas|sans réponse|no sabe|no contesta|ns/nc"
    r"|não sabe|non s[ao]\b|weet niet|無回答|わからない|分からない|不知道"
)
# These are also what the middle of a scale is called.
UNDECIDED = {"not sure", "no opinion", "don't know", "do not know"}

# Words at a point of a rating scale, as against a unit or "or more".
RATING = re.compile(
    r"\b(strongly|very|extremely|somewhat|slightly|moderately|completely|neither|neutral|not at all"
    r"|(dis)?agree|(dis)?satisfied|(un)?likely|never|rarely|sometimes|often|always|none"
    r"|poor|fair|good|excellent|best|worst)\b"
)
MONTH = re.compile(r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])\b")
