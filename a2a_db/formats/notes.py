"""What reading a row can turn up, and what each kind means to an operator."""

from enum import Enum

from a2a_db.errors import UnreadableRowError


class Note(str, Enum):
    NO_ZONE = "timestamp-without-zone"
    TIMESTAMP_RESPELLED = "timestamp-respelled"
    TIMESTAMP_UNKNOWN = "timestamp-not-understood"
    BYTES_RESPELLED = "file-bytes-respelled"
    BYTES_NOT_ENCODED = "file-bytes-not-encoded"
    STRAY_FLAG = "stray-data-part-flag"
    MIXED = "mixed-formats"
    WRONG_LABEL = "wrong-label"
    BIG_INTEGER = "big-integer"
    NUL_IN_STATUS = "nul-in-status"
    SEVERAL_SCHEMES = "several-auth-schemes"
    NO_OWNER_FOUND = "no-owner-found"

    NOT_JSON = "not-json"
    BAD_SHAPE = "not-a2a-data"
    TOO_DEEP = "nested-too-deep"
    BAD_NUMBER = "number-out-of-range"
    BAD_TEXT = "lone-surrogate"
    TOO_LARGE = "too-large"
    UNDECRYPTABLE = "undecryptable"
    BAD_OWNER = "unusable-owner"
    ID_TAKEN = "id-taken"

    def error(self) -> UnreadableRowError:
        return UnreadableRowError(self.value, MEANINGS[self])


MEANINGS = {
    Note.NO_ZONE: "the timestamp has no zone, and is read in --assume-timezone",
    Note.TIMESTAMP_RESPELLED: "the timestamp is not RFC 3339, and is respelled",
    Note.TIMESTAMP_UNKNOWN: "the timestamp is not understood, and is left out",
    Note.BYTES_RESPELLED: "file bytes are not standard base64, and are re-encoded",
    Note.BYTES_NOT_ENCODED: "file bytes are plain text, and are encoded as UTF-8",
    Note.STRAY_FLAG: "data_part_compat is set on data that is not wrapped; the data is kept whole",
    Note.MIXED: "the columns are in different formats, and are mended",
    Note.WRONG_LABEL: "protocol_version contradicts the content, and is mended",
    Note.BIG_INTEGER: "an integer is stored exactly, but 1.x rounds it on reading",
    Note.NUL_IN_STATUS: "the status holds \\u0000, which fails the SDK's list by status on PostgreSQL",
    Note.SEVERAL_SCHEMES: "1.0 keeps only the first authentication scheme",
    Note.NO_OWNER_FOUND: "the source names no owner, so the task stays unowned",
    Note.NOT_JSON: "the content is not valid JSON",
    Note.BAD_SHAPE: "the content is not a task or push config",
    Note.TOO_DEEP: "data is nested 32 or more deep, which 1.x cannot hold",
    Note.BAD_NUMBER: "a number is NaN, infinite or beyond a double, which 1.x cannot hold",
    Note.BAD_TEXT: "a text holds a lone surrogate, which 1.x cannot hold",
    Note.TOO_LARGE: "the row does not fit the server's max_allowed_packet; raise that and run again",
    Note.UNDECRYPTABLE: "the push config is encrypted, and no given key decrypts it",
    Note.BAD_OWNER: "the metadata value cannot be an owner: not text, or over 255 characters",
    Note.ID_TAKEN: "a quarantined row cannot return, because another row now has its id",
}

# The SDK's own 1.x reader fails on these, or silently changes them.
REPAIRS = frozenset(
    {
        Note.NO_ZONE,
        Note.TIMESTAMP_RESPELLED,
        Note.TIMESTAMP_UNKNOWN,
        Note.BYTES_RESPELLED,
        Note.BYTES_NOT_ENCODED,
        Note.STRAY_FLAG,
        Note.MIXED,
    }
)

# The mapping does not check types as it goes; content of another shape raises one of these.
SHAPE_ERRORS = (KeyError, TypeError, AttributeError, IndexError, ValueError)
