"""Sentences, and what a writer does with a claim: spreads it, debunks it or asks about it."""

import re

from tingchao.core.claims import Role, Statement
from tingchao.core.text import MASKED_HANDLE, fold

LONGEST_SENTENCE = 300
_SHORTEST_CLAIM = 4

_SENTENCE = re.compile(
    r"""[^\n]+?(?:
        [。！？!?]+[”’」』）)"]*
        # A full stop, unless it ends an initial or a title.
      | (?<!\b[A-Z])(?<!\b[DMJS][rt])(?<!\bM[rs]s)(?<!\bMs)(?<!\bNo)\.["”]?(?=\s+["“]?[A-Z])
      | $
    )""",
    re.VERBOSE | re.MULTILINE,
)
_PIECE = re.compile(
    rf".{{1,{LONGEST_SENTENCE}}}$|.{{100,{LONGEST_SENTENCE - 1}}}[，,；; ]|.{{1,{LONGEST_SENTENCE}}}"
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_ORNAMENT = re.compile(rf"https?://[!-~]+|\[[^\[\]]{{1,6}}\]|{MASKED_HANDLE}:?|#")
_CLAUSE_END = re.compile(r"(?<=[;:】])(?!\d)|(?<=,)(?!\d{3})|(?<=[\u4e00-\u9fff] )(?=[\u4e00-\u9fff])")
_MARKS = " ,;:.。!?…~\"'“”‘’「」『』【】"


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


# All of these read text that has been through `simplify`.
_HEARSAY = _any_of(
    r"(?:网传|[网群圈][上里络](?:都在|有人|在)?[流疯热盛]?传(?![播统输递])|[疯盛]传|听说|据说|据传|传[言闻](?=[称说:,])"
    r"|有(?:传言|传闻|消息|说法)|有(?:人|网民|网友)(?:发帖|发文|爆料)?[说称传]|^谣言(?=:)|谣传(?=[^,。!]{4}))"
    r"(?:的?(?:一[则条段])?(?:消息|视频|截图|通知)?(?:声?称|说|显示)|的)?",
    r"\b(?:rumou?rs?|posts?|messages?|claims?)(?: \w+){0,3}? (?:that|says?|claims?(?: that)?)\b",
    r"^(?:myth|rumou?r):|\bi heard(?: that)?\b",
)
_FALSE = (
    r"谣言|谣传|造谣|不实|不属实|假的|假消息|假新闻|虚假(?:信息|消息)|虚构|捏造|杜撰|编造的|编的"
    r"|子虚乌有|无稽之谈|不是真的|不可信|骗人的|(?:没有|毫无|并无|缺乏)(?:任何)?(?:科学|事实)?[依根]据"
    r"|\b(?:false|untrue|not true|fake(?: news)?|a hoax|a myth|baseless|unfounded|misinformation)\b"
)
_FALSEHOOD = _any_of(_FALSE, r"并无此事|没有?这回事|没有的事")
_CALLED_FALSE = re.compile(
    r"(?:[的这]一?[个条则]?(?:消息|说法|传言|传闻|视频|信息|事)"
    r"|(?=[均都完纯是系为]|不实|不属实| is| was| are))"
    rf"(?:[均都]|完全|根本)?(?:纯属|是|系|为| is | was | are )?(?:一?[个条则])?(?:{_FALSE})",
    re.IGNORECASE,
)
_OBJECTION = _any_of(
    r"辟谣|澄清|[信传]谣|(?:别|不要|勿|不能|不可)再?[瞎乱轻相]?[信传转](?![帐账给])|[瞎胡乱][说传扯编]",
    r"扯淡|谁说|哪来?[有的]|骗人",
    r"不靠谱|没(?:有)?道理|并非如此|(?:其实|根本|压根|并)没有?(?:的?事)?(?:[,。!]|$)",
    r"\bdebunk|\bdon'?t (?:believe|share|spread)",
)
_INSISTENCE = _any_of(
    r"(?<!是)(?:不是|并非|绝非|没有?)(?:谣言|造谣|假的|假消息|骗人的?)", r"\bnot (?:fake|a hoax|false)"
)
_DOUBT = _any_of(
    r"真的假的|是真是假|是不是(?:真的|谣言|假的)|是(?:真的|谣言|假的)[吗么吧]|求(?:证实?|辟谣)|是否属实|属实[吗么]",
    r"\bis (?:it|this) true",
)
_QUESTION = re.compile(r"(?:\?[?!]*|[吗么][。!]*)$")
_CONFIRMATION = _any_of(
    r"(?<![不否])属实|(?<!不)是真的|确有此事|部分|\b(?:is|was) true|\bconfirmed\b|\bpartly\b"
)
_REPLY = _any_of(r"^\W*(?:经|对此|但|然而|其实|实际|事实上|引发|引起|but\b|however\b)", r"表示|回应|核实")
_CHATTER = re.compile(
    r"\W*+(?:(?:大家|各位|家人们|朋友们|请|都|快|速|赶紧|赶快|紧急|求|注意|扩散|转发?|转起来|转给\w{1,6}|告诉\w{1,6}|通知|提醒"
    r"|突发|重磅|震惊|出大事|天[哪呐啊]|我的天|妈呀|卧槽|不好|完|太(?:可怕|吓人|离谱)|千真万确|真的|内部消息|最新消息|刚刚|[了啊呀吧啦])\W*+)*+"
)
_QUOTE = re.compile(r"\W*?[“「『\"]([^”」』\"]{4,})")


def simplify(text: str) -> str:
    """As `fold`, keeping the letter case, which tells the encoder where English names are."""
    return _BEYOND_ASCII.sub(lambda run: fold(run[0]), text)


def sentences(text: str) -> list[str]:
    """In order and as written, none longer than `LONGEST_SENTENCE`."""
    pieces = (piece.strip() for sentence in _SENTENCE.findall(text) for piece in _PIECE.findall(sentence))
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def calls_false(text: str) -> bool:
    """Whether the text says outright that something is untrue."""
    return bool(_FALSEHOOD.search(_DOUBT.sub("", _INSISTENCE.sub("", text))))


def is_hearsay(text: str) -> bool:
    return bool(_HEARSAY.search(text))


def confirms(text: str) -> bool:
    """Whether the text says that something is true, if only in part."""
    return bool(_CONFIRMATION.search(text))


def role_of(text: str) -> Role:
    if calls_false(text) or _OBJECTION.search(_DOUBT.sub("", _INSISTENCE.sub("", text))):
        return "debunks"
    return "asks" if _DOUBT.search(text) else "spreads"


def statements(text: str) -> list[Statement]:
    """The claim in each sentence of a post. An objection anywhere in the post counts against them all."""
    text = _ORNAMENT.sub(" ", simplify(text))
    role = role_of(text)
    found = []
    for sentence in sentences(text):
        claim, reported = bare_claim(sentence)
        if len(claim) >= _SHORTEST_CLAIM:
            asks = role == "spreads" and _QUESTION.search(sentence)
            found.append(Statement(claim, "asks" if asks else role, reported))
    return found


def bare_claim(sentence: str) -> tuple[str, bool]:
    """A sentence without its frame, and whether that frame marks the rest as what others say."""
    sentence = _DOUBT.sub("", _INSISTENCE.sub("", sentence))
    if hearsay := _HEARSAY.search(sentence):
        rest = sentence[hearsay.end() :]
        quote = _QUOTE.match(rest)
        if len(claim := quote[1].strip(_MARKS) if quote else _until_reply(rest)) >= _SHORTEST_CLAIM:
            return claim, True
    kept = []
    for clause in _CLAUSE_END.split(sentence):
        called = _CALLED_FALSE.search(clause)
        if called and len(claim := clause[: called.start()].strip(_MARKS)) > _SHORTEST_CLAIM:
            quote = _QUOTE.search(claim)
            return (quote[1] if quote else claim), True
        if not _CHATTER.fullmatch(clause) and (role_of(clause) == "spreads" or len(clause) > 10):
            kept.append(clause)
    return "".join(kept).strip(_MARKS), False


def _until_reply(reported: str) -> str:
    kept: list[str] = []
    for clause in _CLAUSE_END.split(reported):
        if called := _CALLED_FALSE.search(clause):
            if not kept:
                kept.append(clause[: called.start()])
            break
        if role_of(clause) == "debunks" or _REPLY.search(clause):
            break
        if not _CHATTER.fullmatch(clause):
            kept.append(clause)
    return "".join(kept).strip(_MARKS)
