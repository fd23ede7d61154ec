"""Column names: the ones that mean something, and how a user's spelling finds its column."""

import re
import unicodedata
from collections.abc import Collection, Sequence

ROW = "row"
LABEL = "label"
AUDIT_LABEL = "audit_label"
LLM_ANSWER = "llm_answer"


def name_key(name: str) -> str:
    """Equal for names that differ only in case, accents, spacing or punctuation."""
    plain = unicodedata.normalize("NFKD", name).casefold()
    return "".join(filter(str.isalnum, plain)) or name.strip()


def _keys(words: str) -> frozenset[str]:
    return frozenset(map(name_key, words.split()))


TEXT_WORDS = _keys(
    "text texts texte texto testo tekst teksti metin текст κείμενο 文本 テキスト 텍스트 نص טקסט"
)
TEXT_NAMES = TEXT_WORDS | _keys(
    """sentence sentences content body message messages review reviews comment comments tweet
    tweets utterance question query document description feedback abstract headline title subject
    post sms phrase input verbatim verbatims complaint
    satz inhalt nachricht kommentar beschreibung frage contenu commentaire avis frase mensaje
    comentario contenido descripción mensagem conteúdo messaggio commento bericht treść
    сообщение отзыв комментарий 内容 评论 句子 本文 文章 내용 문장"""
)
LABEL_WORDS = _keys(
    """label labels étiquette etiqueta etichetta etiket etykieta rótulo метка 标签 標籤 ラベル 라벨
    레이블"""
)
LABEL_NAMES = LABEL_WORDS | _keys(
    """class category categories target sentiment intent topic tag tags emotion polarity
    gold_label label_text label_name class_name classification
    klasse kategorie thema stimmung classe catégorie clase categoría sentimiento categorie
    kategoria kategori класс категория 类别 分类 分類 カテゴリ 분류"""
)
# These say that a row is a header, but not what their column is for.
OTHER_NAMES = _keys(
    """answer answers response responses notes remarks summary details reason theme code type
    antwort antworten respuesta réponse risposta resposta"""
)
# People, places, times and keys repeat as classes do.
NO_CLASS_WORDS = _keys(
    """user username author name owner agent assignee reporter customer person by email sender from
    site store branch location city country region source language lang date day week month year
    time created id key ticket link url autor auteur benutzer utilisateur usuario nom nombre ort
    datum fecha"""
)
PAIR_NAMES = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("sentencea", "sentenceb"),
)
# Written by handful or by a labelling tool: never guessed to be the text or the label.
_BOOKKEEPING = _keys(
    """id idx index row drawn prediction suggestion confidence annotator annotation_id
    created_at updated_at lead_time split _input_hash _task_hash __index_level_0__
    llm llm_answer because similar similar_answer"""
)
_POSITIONAL = re.compile(r"column_\d+")
_ADDED = re.compile(r".+_original(_\d+)?|probability_.+")


def is_bookkeeping(name: str) -> bool:
    return name_key(name) in _BOOKKEEPING or _ADDED.fullmatch(name) is not None


def is_positional(name: str) -> bool:
    """Whether ``name`` was made up for a column that has none."""
    return _POSITIONAL.fullmatch(name) is not None


def is_selection(columns: Sequence[str]) -> bool:
    """Whether a table descends from one that ``select`` wrote, where ``row`` is never first."""
    return ROW in columns[1:] and (LABEL in columns or AUDIT_LABEL in columns)


def is_own(columns: Sequence[str]) -> bool:
    """Whether handful wrote a table: a selection, predictions, or the page's download."""
    names = set(columns)
    return is_selection(columns) or {"prediction", "confidence"} <= names or AUDIT_LABEL in names


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    """Whether ``name``, or a word in it as in "review_text" or "reviewText", is a known one."""
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)
    return any(name_key(word) in vocabulary for word in [name, *words])


def lookup(name: str, names: Sequence[str], *, by_number: bool = False) -> str | None:
    """The one of ``names`` that the user means by ``name``."""
    if name in names:
        return name
    alike = [other for other in names if name_key(other) == name_key(name)]
    if len(alike) == 1:
        return alike[0]
    if by_number and name.isdecimal() and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    return None


def unused_name(name: str, taken: Collection[str]) -> str:
    """``name``, or else the first of ``name_2``, ``name_3``... that ``taken`` lacks, casefolded."""
    candidate, number = name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    """A distinct name for every cell of a header."""
    names: dict[str, None] = {}
    taken = {cell.strip().casefold() for cell in header}
    for number, cell in enumerate(header, 1):
        name = cell.strip()
        if not name or name in names:
            name = unused_name(name or f"column_{number}", taken)
            taken.add(name.casefold())
        names[name] = None
    return tuple(names)


def make_room(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """``columns``, with each that clashes with one of ``added`` renamed to ``NAME_original``."""
    ours = {name.casefold() for name in added}
    renamed: list[str] = []
    for name in columns:
        if name.casefold() in ours:
            name = unused_name(
                f"{name}_original", {c.casefold() for c in [*columns, *renamed]} | ours
            )
        renamed.append(name)
    return renamed
