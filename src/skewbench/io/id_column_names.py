"""Infer from a column's name whether it is a subject ID or a record ID."""

import re
import unicodedata
from enum import Enum

from skewbench.io.cells import normalize_name


class IdKind(Enum):
    SUBJECT = "a subject ID: patient_nbr, USUBJID, mouse"
    RECORD = "a record ID, which may also identify a subject: id, sample_no, encounter_id"


_SUBJECT = (
    r"patient(?:en)?|paciente|benhnhan|subject|subj|participant|proband|person|individual"
    r"|volunteer|respondent|donor|animal|mouse|rat|monkey|customer|client|user|speaker"
)
# These need an ID suffix: alone, PT is a clotting time and `student` is a binary feature.
_AMBIGUOUS_SUBJECT = (
    r"pat|pt|ppt|sub|sbj|indiv|ind|cust|student|pupil|employee|member|child|infant|baby|worker"
    r"|player|athlete|borrower|applicant|policyholder|account|dog|cow|pig|sheep|horse|bird|fish"
)
_ID = r"id|identifier|uuid|guid|uid|barcode"
_ID_SUFFIX = rf"{_ID}|no|nr|nbr|num|number|code|key|name|tag|ref|index|idx|#"
_QUALIFIER = r"id|ma|unique|study|trial|anon|anonymous|anonymi[sz]ed|hashed|original|source|bcr"
_RECORD = r"sample|specimen|case|record"

# These match a name with its separators removed, so PATIENTID and patient_id are equivalent.
_SUBJECT_ID_NAME = re.compile(
    rf"(?:{_QUALIFIER})?(?:{_SUBJECT})(?:{_QUALIFIER}|submitter)?(?:{_ID_SUFFIX})*"
    rf"|(?:{_QUALIFIER})?(?:{_AMBIGUOUS_SUBJECT})(?:{_ID}|nbr|name)|id(?:{_AMBIGUOUS_SUBJECT})"
    r"|(?:pat|cust|student|employee|member|account)(?:no|nr|num|number|code)"
    r"|usubjid|uniquepid|mabn|eartag|(?:medicalrecord|nhs|hospital)(?:no|number)"
)
_PREFIXED_SUBJECT_ID_NAME = re.compile(rf".* (?:{_SUBJECT}) ?(?:{_ID})")
_RECORD_ID_NAME = re.compile(
    rf"(?:{_RECORD})(?:{_ID_SUFFIX})*|id(?:{_RECORD}|no|number)"
    r"|(?:study|encounter|admission|hadm|stay|icustay|lesion|eye)(?:id|no|nbr|number)"
)
_ABBREVIATIONS = {
    **dict.fromkeys(("pid", "mrn", "eid", "seqn"), IdKind.SUBJECT),
    **dict.fromkeys(("id", "uid", "uuid", "sid", "rid", "identifier"), IdKind.RECORD),
}
_EXPLICIT_ID_NAME = re.compile(rf".*(?:{_ID}|nbr)")
_MAX_NAME_LENGTH = 60


def normalize_column_name(name: str) -> str:
    """Split the words of a `camelCase` name, and apply `normalize_name`."""
    return normalize_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def infer_id_kind(name: str, *, allow_abbreviations: bool = True) -> IdKind | None:
    """Return the kind of ID that `name` suggests, or None.

    `allow_abbreviations` accepts names such as `pid`, which in an expression matrix are genes.
    """
    tokenized_name = _tokenize_name(name[:_MAX_NAME_LENGTH])
    compact_name = tokenized_name.replace(" ", "")
    if compact_name in _ABBREVIATIONS:
        return _ABBREVIATIONS[compact_name] if allow_abbreviations else None
    if _SUBJECT_ID_NAME.fullmatch(compact_name) or _PREFIXED_SUBJECT_ID_NAME.fullmatch(
        tokenized_name
    ):
        return IdKind.SUBJECT
    return IdKind.RECORD if _RECORD_ID_NAME.fullmatch(compact_name) else None


def is_explicit_id_name(name: str) -> bool:
    """Return whether `name` can only be an ID. `subject` or `pid` could be a measurement."""
    tokenized_name = _tokenize_name(name)
    return tokenized_name != "pid" and bool(_EXPLICIT_ID_NAME.fullmatch(tokenized_name))


def _tokenize_name(name: str) -> str:
    text = normalize_column_name(name)
    if not text.isascii():
        letters = unicodedata.normalize("NFD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W_]+|#", text))
