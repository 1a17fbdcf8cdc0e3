"""The registry of conditions. docs/conditions.md is generated from it."""

from enum import StrEnum, auto
from typing import Literal, Self

Severity = Literal["error", "warning"]

_FILES = "Files and layers"
_SYNTAX = "Syntax and structure"
_BINDING = "Names, types and dependencies"
_PROJECT = "Projects and functions"
_INPUT = "Reading inputs"
_DERIVATION = "Derivation"
_CHECKS = "Checks"
_RUN = "Running and saving"
_SUBMISSION = "Submission metadata and files"
_TOOLS = "Tools"


class Condition(StrEnum):
    """The stable identifier of a diagnostic. Its value is its name in lower case."""

    category: str
    """The section of docs/conditions.md that lists it."""
    description: str
    severity: Severity
    """The default severity. A check with `severity: warning` overrides it."""

    def __new__(cls, value: str, category: str = "", description: str = "", severity: Severity = "error") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.category, member.description, member.severity = value, category, description, severity
        return member

    # fmt: off
    DUPLICATE_LAYER = auto(), _FILES, "A file is loaded twice, as a parent or an included file"
    INHERITANCE_CYCLE = auto(), _FILES, "A specification is its own ancestor"
    INVALID_CLEAR = auto(), _FILES, "An entry of clear is malformed, repeated, or names nothing inherited"
    INVALID_PARENT_PATH = auto(), _FILES, "A parent is given as a URL"
    INVALID_SIZE = auto(), _FILES, "A text, formula, YAML file or chain of layers exceeds its size limit"
    INVALID_TEXT = auto(), _FILES, "A file is not valid text in the encoding that it is read in"
    INVALID_YAML = auto(), _FILES, "A file is not valid YAML, or uses an unsupported YAML feature"
    PARENT_NOT_FOUND = auto(), _FILES, "The file that parent names does not exist"
    RESOURCE_PATH_MISSING = auto(), _FILES, "A file or directory does not exist. For an input, check only warns"
    RESOURCE_PATH_NOT_REGULAR_FILE = auto(), _FILES, "A path does not name a regular file"
    RESOURCE_PATH_URI_SCHEME = auto(), _FILES, "An included file is given as a URL"
    RESOURCE_UNREADABLE = auto(), _FILES, "A file exists and cannot be read"
    UNEXPECTED_FILE_TYPE = auto(), _FILES, "A YAML file declares another type than the expected one"
    UNSUPPORTED_LANGUAGE_VERSION = auto(), _FILES, "A file is written in another version of the language"

    AMBIGUOUS_DICTIONARY = auto(), _SYNTAX, "Two keys of a mapping denote the same value"
    CONFLICTING_ABSENCE_POLICY = auto(), _SYNTAX, "A lookup has both absent and require_match"
    CONFLICTING_ROW_CONSTRUCTION = auto(), _SYNTAX, "A specification has row templates and a filter of its own"
    DECIMALS_NOT_APPLICABLE = auto(), _SYNTAX, "The output has decimals, but its format stores numbers unrounded"
    DUPLICATE_DERIVATION = auto(), _SYNTAX, "A column has two derivations that cannot both apply"
    DUPLICATE_IDENTIFIER = auto(), _SYNTAX, "A name is declared or listed twice, or is reserved"
    INTERNAL_COLUMN_IN_KEYS = auto(), _SYNTAX, "A key is not among the output's columns"
    INVALID_DECLARATION = auto(), _SYNTAX, "A check's bounds or values are absent or contradict each other"
    INVALID_EXPRESSION = auto(), _SYNTAX, "A formula, a predicate or its pattern cannot be parsed"
    INVALID_FIELD_TYPE = auto(), _SYNTAX, "A field has a value of the wrong type"
    INVALID_OPERATION_COUNT = auto(), _SYNTAX, "A derivation names no operation, or more than one"
    INVALID_REGEX = auto(), _SYNTAX, "A regular expression is malformed, or uses unsupported syntax"
    INVALID_STRING_TEMPLATE = auto(), _SYNTAX, "A brace in a str_template is not part of a placeholder"
    MINIMUM_LENGTH = auto(), _SYNTAX, "A list or string that must have content is empty"
    MISSING_DERIVATION = auto(), _SYNTAX, "A column has no derivation, at all or in some row template"
    MISSING_REPORT = auto(), _SYNTAX, "A check has severity warning, but the output has no report"
    MISSING_REQUIRED_FIELD = auto(), _SYNTAX, "A required field is absent"
    MISSING_VALUE_REQUIRED = auto(), _SYNTAX, "A flag has false_value, but no missing for an unknown condition"
    MONTH_OUT_OF_RANGE = auto(), _SYNTAX, "The month to impute is not from 1 to 12"
    NESTED_REDUCTION = auto(), _SYNTAX, "One aggregate function is nested in another"
    PATTERN_MISMATCH = auto(), _SYNTAX, "A name or identifier does not match the pattern for its kind"
    PROHIBITED_CONSTRUCT = auto(), _SYNTAX, "A construct is used where the language does not allow it"
    PROHIBITED_FUNCTION = auto(), _SYNTAX, "A formula calls an unavailable function, or with a wrong argument count"
    REDUNDANT_FIELD_TYPE = auto(), _SYNTAX, "A linked input declares types, which its producer already defines"
    REGEX_GROUP_OUT_OF_RANGE = auto(), _SYNTAX, "The requested group exceeds the pattern's group count"
    RESERVED_METADATA_KEY = auto(), _SYNTAX, "A key under metadata belongs under submission"
    UNKNOWN_ARTIFACT_PROFILE = auto(), _SYNTAX, "The extension of an output file is not a known format"
    UNKNOWN_OPERATION = auto(), _SYNTAX, "No operation or check of this name is available here"
    UNPAIRED_FIELDS = auto(), _SYNTAX, "A field lacks its counterpart, such as order_by without keep"
    VALUE_NOT_PERMITTED = auto(), _SYNTAX, "A field or argument has a value that is not permitted"
    WINDOW_ORDER_BY_REQUIRED = auto(), _SYNTAX, "A window that depends on order has no order_by"
    ZERO_OFFSET = auto(), _SYNTAX, "A row_value has the offset 0"

    AGGREGATE_IDENTIFIER_NOT_GROUPED = auto(), _BINDING, "A name in an aggregate is neither reduced nor grouped"
    CORRELATED_DERIVATION_WITH_UNIQUE_VERIFICATION = (auto(), _BINDING,
        "An intermediate has a unique check, but a derivation of it reads the current row")
    CORRELATED_FILTER_WITH_UNIQUE_VERIFICATION = (auto(), _BINDING,
        "An intermediate has a unique check, but its filter reads the current row")
    DEPENDENCY_CYCLE = auto(), _BINDING, "A column or intermediate depends on itself"
    DRIVER_UNAVAILABLE = auto(), _BINDING, "The input that builds the rows is not named, or does not exist"
    INCOMPARABLE_RANGE_TYPES = auto(), _BINDING, "The value and the ends of between have types that do not compare"
    INCOMPARABLE_SOURCES = auto(), _BINDING, "The sources of greatest or least have types that do not compare"
    INCOMPATIBLE_INPUT_TYPE = auto(), _BINDING, "An operand has a type that its operation does not take"
    INVALID_AGGREGATE_CONTEXT = auto(), _BINDING, "An aggregate, or one of its fields, is not allowed in this clause"
    INVALID_DERIVE_STEP = auto(), _BINDING, "An aggregate has derivations that it cannot compute on its records"
    INVALID_INTERMEDIATE_DRIVER = (auto(), _BINDING,
        "An intermediate that selects a record for each row is used as a driver")
    INVALID_ODM_CONTEXT = auto(), _BINDING, "An odm operation is used where the row has no ODM records"
    KEY_DEPENDENCY = auto(), _BINDING, "Without row templates, a key reads what exists only once the rows do"
    MIXED_RELATIONS = auto(), _BINDING, "One aggregate reads the records of several datasets"
    NO_APPLICABLE_KEYS = auto(), _BINDING, "A lookup has no key that matches its records to a row"
    ORDINAL_FIELD_COLLISION = auto(), _BINDING, "An input's ordinal has the name of one of its fields"
    PHASE_BOUNDARY = auto(), _BINDING, "A derivation reads a value that is derived in a later phase"
    UNDECLARED_COLUMN = auto(), _BINDING, "A key, output or template names a column that is not declared"
    UNGROUPED_DRIVER_FIELD = auto(), _BINDING, "A grouped template reads a field that is neither grouped nor reduced"
    UNKNOWN_DERIVE_VARIABLE = auto(), _BINDING, "An unqualified name in an aggregate's derivations is undefined"
    UNKNOWN_FIELD = auto(), _BINDING, "No field, variable, column or input has this name"
    UNKNOWN_INTERMEDIATE_DRIVER_TYPE = (auto(), _BINDING,
        "A derived field of an intermediate that builds rows varies in type")
    UNKNOWN_WINDOW = auto(), _BINDING, "No window has this name"
    UNRESOLVABLE_NAME = auto(), _BINDING, "An unqualified name is not a column; an input's field needs its qualifier"

    DUPLICATE_SPECIFICATION_NAME = auto(), _PROJECT, "Two specifications of a project build datasets of one name"
    FUNCTION_CALL_FAILED = auto(), _PROJECT, "A project function raised an exception"
    FUNCTION_CONFORMANCE_FAILED = auto(), _PROJECT, "A project function fails one of its own tests"
    FUNCTION_FILE_INVALID = auto(), _PROJECT, "A function's definition, import or lock file is invalid"
    FUNCTION_IMPLEMENTATION_MISSING = auto(), _PROJECT, "A project function has no Python implementation"
    INVALID_FUNCTION_ARGUMENT = (auto(), _PROJECT,
        "A call lacks an argument, or has one of an unknown name or the wrong type")
    INVALID_FUNCTION_RESULT = auto(), _PROJECT, "A project function returned a value that its definition does not allow"
    INVALID_PRODUCER_CONTRACT = auto(), _PROJECT, "A column that another specification reads lacks its type or label"
    PRODUCER_CONTRACT_MISMATCH = auto(), _PROJECT, "A linked input does not have the columns that its producer declares"
    PRODUCER_NOT_COMPLETED = auto(), _PROJECT, "The producer of a linked input could not be built"
    PRODUCER_WORKFLOW_CYCLE = auto(), _PROJECT, "The dependencies between datasets form a cycle"
    PROJECT_BINDING_MISSING = (auto(), _PROJECT,
        "A codelist or function is used by a specification that no project lists")
    RUNTIME_ARTIFACT_MISMATCH = auto(), _PROJECT, "The package behind a function is not the one that the lock file pins"
    STALE_INPUT = auto(), _PROJECT, "A linked input was out of date, so its dataset was rebuilt", "warning"
    UNKNOWN_PROJECT_FUNCTION = auto(), _PROJECT, "The project has no function of this name"
    UNKNOWN_SECTION = auto(), _PROJECT, "The project has no such section"
    UNKNOWN_SPECIFICATION_NAME = auto(), _PROJECT, "The project or run has no dataset of this name"
    UNLINKED_PRODUCER = auto(), _PROJECT, "An input is another dataset's output, but has no schema that links it"

    EMPTY_STRING_PRESENT_UNSUPPORTED = auto(), _INPUT, "The format cannot tell empty text from a missing value"
    FIELD_PARSE_FAILED = auto(), _INPUT, "A cell cannot be read as the type of its field"
    ODM_SCHEMA_FIELD_AMBIGUOUS = auto(), _INPUT, "An input that odm reads has one of its fields twice"
    ODM_SCHEMA_FIELD_MISSING = auto(), _INPUT, "An input that odm reads lacks one of its fields"
    ODM_SCHEMA_FIELD_TYPE = auto(), _INPUT, "An input that odm reads has a field that is not text"
    ODM_SCHEMA_VALUE_MISSING = auto(), _INPUT, "A record that odm reads lacks an identifier"
    SOURCE_CARRIAGE_RETURN = auto(), _INPUT, "A CSV file has a carriage return that ends no line"
    SOURCE_DATASET_JSON_INVALID = auto(), _INPUT, "A Dataset-JSON file is corrupt, or is not of version 1.1"
    SOURCE_ENCODING_REQUIRED = auto(), _INPUT, "A file names an unknown encoding, so the input must give one"
    SOURCE_FIELD_NAME_DUPLICATE = auto(), _INPUT, "Two columns of an input have one name"
    SOURCE_FIELD_NAME_EMPTY = auto(), _INPUT, "A column has values and no name"
    SOURCE_FIELD_TYPE_UNSUPPORTED = auto(), _INPUT, "A field is stored in a type that the language does not support"
    SOURCE_FIELD_VALUE_INVALID = auto(), _INPUT, "A stored value lies outside what the language can hold"
    SOURCE_HEADER_ABSENT = auto(), _INPUT, "An input has no header or no columns"
    SOURCE_LIMIT_EXCEEDED = auto(), _INPUT, "An input exceeds the limit on its compression ratio or record size"
    SOURCE_ODM_ARCHIVE_MEMBER = auto(), _INPUT, "An archive has no ODM file to read, or several candidates"
    SOURCE_ODM_ATTRIBUTE_AMBIGUOUS = auto(), _INPUT, "An ODM element has one attribute in two namespaces"
    SOURCE_ODM_ATTRIBUTE_INVALID = auto(), _INPUT, "An ODM attribute has a value that the standard does not define"
    SOURCE_ODM_ATTRIBUTE_MISSING = auto(), _INPUT, "An ODM element lacks a required attribute"
    SOURCE_ODM_COMPRESSION_UNSUPPORTED = auto(), _INPUT, "An ODM file is compressed by something other than gzip"
    SOURCE_ODM_DOCUMENT_UNSUPPORTED = auto(), _INPUT, "An XML file is not ODM 1.3 or 2.0"
    SOURCE_ODM_LAYOUT_UNSUPPORTED = auto(), _INPUT, "ODM items are typed, or are outside their parent elements"
    SOURCE_ODM_LIMIT_EXCEEDED = auto(), _INPUT, "An ODM file exceeds a limit on size, depth or archive members"
    SOURCE_ODM_METADATA_CONFLICT = auto(), _INPUT, "One OID is defined twice with different names"
    SOURCE_ODM_NO_CLINICAL_DATA = auto(), _INPUT, "An ODM file has no ClinicalData"
    SOURCE_ODM_TRANSACTIONAL = auto(), _INPUT, "An ODM file holds transactions instead of a snapshot"
    SOURCE_ODM_VALUE_UNSUPPORTED = auto(), _INPUT, "An ODM item's value is repeated, nested, or both null and given"
    SOURCE_ODM_XML_MALFORMED = auto(), _INPUT, "An ODM file is not well-formed XML"
    SOURCE_ODM_XML_UNSUPPORTED = auto(), _INPUT, "An ODM file has a DOCTYPE, or an unsupported encoding"
    SOURCE_PARQUET_INVALID = auto(), _INPUT, "A Parquet file is corrupt"
    SOURCE_PROFILE_UNKNOWN = auto(), _INPUT, "A file extension, or the class of a table, is not supported"
    SOURCE_QUOTE_IN_BARE_FIELD = auto(), _INPUT, "An unquoted CSV value contains a quote"
    SOURCE_QUOTE_UNTERMINATED = auto(), _INPUT, "A quoted CSV value has no closing quote"
    SOURCE_RECORD_WIDTH = auto(), _INPUT, "A CSV record's field count differs from the header's"
    SOURCE_SAS_INVALID = auto(), _INPUT, "A SAS file is corrupt, or does not fit the declared types or encoding"
    SOURCE_SHEET_AMBIGUOUS = auto(), _INPUT, "Several sheets of a workbook fit, and the input names none"
    SOURCE_SHEET_UNKNOWN = auto(), _INPUT, "A workbook has no sheet of this name"
    SOURCE_TEXT_AFTER_QUOTE = auto(), _INPUT, "A CSV value continues after its closing quote"
    SOURCE_TOTAL_ROW = auto(), _INPUT, "A table ends in a row of totals, which is not a record"
    SOURCE_XLSX_INVALID = auto(), _INPUT, "A workbook is corrupt, or has a formula without a saved value"

    AGGREGATE_MULTIPLE_RECORDS = auto(), _DERIVATION, "ONLY found more than one record"
    AMBIGUOUS_BASELINE = auto(), _DERIVATION, "Two rows tie for the baseline"
    CONVERSION_FAILED = auto(), _DERIVATION, "A value does not convert to its column's type"
    DIVISION_BY_ZERO = auto(), _DERIVATION, "A divisor is zero"
    INTEGER_OVERFLOW = auto(), _DERIVATION, "An integer does not fit in 64 bits"
    INTERVAL_OR_DURATION_TEXT = auto(), _DERIVATION, "Text that should be a date is an ISO 8601 interval or duration"
    INVALID_CALENDAR_DATE = auto(), _DERIVATION, "An imputed day lies past the end of its month"
    INVALID_DATE_TEXT = auto(), _DERIVATION, "Text, or a set of components, is not a valid date"
    INVALID_DURATION_TEXT = auto(), _DERIVATION, "Text is not a duration in weeks, days, hours, minutes and seconds"
    INVALID_POWER = auto(), _DERIVATION, "POWER has no real result"
    INVALID_PROBABILITY = auto(), _DERIVATION, "NORM_INV is given a number that is not between 0 and 1"
    LN_OF_NONPOSITIVE = auto(), _DERIVATION, "A logarithm or GEOMEAN is given zero or less"
    MISSING_INPUT = auto(), _DERIVATION, "A str_template placeholder is missing, and there is no missing handler"
    MULTIPLE_MATCHES = auto(), _DERIVATION, "A lookup matches several records, and has no rule to select one"
    MULTIPLE_VALUES_PER_KEY = auto(), _DERIVATION, "The records of one row differ in a field that the row reads"
    ODM_NOT_UNIQUE = auto(), _DERIVATION, "An odm operation finds the item more than once for a row"
    SQRT_OF_NEGATIVE = auto(), _DERIVATION, "SQRT is given a negative number"
    UNMAPPED_VALUE = auto(), _DERIVATION, "A mapping has no entry for a value, and no unmapped handler"
    UNMATCHED_KEY = auto(), _DERIVATION, "A lookup with require_match finds no record"
    UNMATCHED_PATTERN = auto(), _DERIVATION, "A str_extract finds no match, and has no no_match handler"

    ALL_OR_NONE_FAILED = auto(), _CHECKS, "On a row, only some of the columns have a value"
    ALLOWED_VALUES_FAILED = auto(), _CHECKS, "A value is not among those allowed, or not in its codelist"
    ASSERT_FAILED = auto(), _CHECKS, "An assertion is false or unknown on a row"
    DATA_TYPE_FAILED = auto(), _CHECKS, "Text is not in the ISO 8601 form of its data_type"
    DUPLICATE_INTERMEDIATE_RECORDS = auto(), _CHECKS, "An intermediate's records repeat what must be unique"
    DUPLICATE_KEY = auto(), _CHECKS, "Several rows have the same keys"
    LENGTH_FAILED = auto(), _CHECKS, "A text is longer than its limit"
    MATCHES_FAILED = auto(), _CHECKS, "A text does not match its pattern"
    MISSING_KEY = auto(), _CHECKS, "A key has no value on a row"
    NOT_MISSING_FAILED = auto(), _CHECKS, "A column lacks a value where it must have one"
    RANGE_FAILED = auto(), _CHECKS, "A number lies outside its range"
    ROW_COUNT_FAILED = auto(), _CHECKS, "A group has too few or too many rows"
    UNIQUE_FAILED = auto(), _CHECKS, "Rows repeat a combination that must be unique"
    VALUE_LEVEL_MULTIPLE_MATCHES = auto(), _CHECKS, "Two value-level entries select one row"
    VALUE_LEVEL_UNMATCHED = auto(), _CHECKS, "A value-level entry selects no row", "warning"

    ARTIFACT_PATH_COLLISION = auto(), _RUN, "An output path names a file that is read or must not be replaced"
    CLUSTER_FAILED = auto(), _RUN, "A cluster cannot be reached, or did not finish its work"
    COLUMN_ALL_MISSING = auto(), _RUN, "A derived column has no value on any row", "warning"
    ENGINE_REJECTED = auto(), _RUN, "The caller's progress function raised an exception"
    FLOAT_NOISE = auto(), _RUN, "Binary rounding error decides a comparison of floats", "warning"
    FLOAT_OVERFLOW = auto(), _RUN, "A result exceeded the largest float and became missing", "warning"
    NEAR_MATCH = auto(), _RUN, "Texts would match but for letter case or spaces", "warning"
    NEEDS_ALL_ROWS = auto(), _RUN, "A dataset or an input cannot be partitioned", "warning"
    NOTHING_TO_SAVE = auto(), _RUN, "The project lists nothing for this command to write"
    PUBLICATION_FAILED = auto(), _RUN, "A file or directory could not be written"
    RECORDS_MERGED = auto(), _RUN, "Input records with the same keys became one row", "warning"
    XLSX_LIMIT_EXCEEDED = auto(), _RUN, "A dataset has more rows, columns or text than a workbook holds"

    ARTIFACT_OUTSIDE_DOCUMENT = auto(), _SUBMISSION, "A define.xml would link to a dataset outside its directory"
    CODELIST_DUPLICATE_VALUE = auto(), _SUBMISSION, "A codelist has one value twice"
    CODELIST_EXTENDED_ALIAS = auto(), _SUBMISSION, "A term that the sponsor adds has an NCI code"
    CODELIST_EXTENSION_NOT_ADMITTED = (auto(), _SUBMISSION,
        "A term extends a list that is not extensible or not published")
    CODELIST_PARTIAL_ITEM_FIELD = auto(), _SUBMISSION, "Some items of a codelist have a field that others lack"
    CODELIST_SHAPE_INVALID = (auto(), _SUBMISSION,
        "A codelist has both or neither of items and external, or a value of another type")
    CODELIST_TYPE_MISMATCH = auto(), _SUBMISSION, "A codelist and its column have different types"
    CONFLICTING_ORIGINS = auto(), _SUBMISSION, "A variable has origins that exclude each other"
    CORE_MANDATORY_CONFLICT = (auto(), _SUBMISSION,
        "Core or mandatory is absent, or they do not fit each other or the model")
    DECLARED_LENGTH_CONFLICT = auto(), _SUBMISSION, "A column's length differs from its max_length check"
    DUPLICATE_DEFINE_IDENTIFIER = auto(), _SUBMISSION, "Two parts of a define.xml would have one identifier"
    METHOD_MISSING = auto(), _SUBMISSION, "A Derived variable has no method"
    ORIGIN_CONTRADICTS_DERIVATION = auto(), _SUBMISSION, "A column's origin does not fit how it is derived"
    ORIGIN_DESCRIPTION_MISSING = auto(), _SUBMISSION, "An origin lacks the description that its type needs"
    ORIGIN_DOCUMENT_MISSING = auto(), _SUBMISSION, "A collected value does not point at its page of the annotated CRF"
    ORIGIN_MISSING = auto(), _SUBMISSION, "A variable has no origin"
    ORIGIN_SOURCE_NOT_ADMITTED = auto(), _SUBMISSION, "The model has no such origin, or not with this source"
    PREDECESSOR_LABEL_MISMATCH = auto(), _SUBMISSION, "A copy keeps its predecessor's name and changes its label"
    REFERENCE_DATA_REPEATING_CONFLICT = auto(), _SUBMISSION, "Reference data is declared as repeating"
    REFUTED_VALUE_ORIGIN = auto(), _SUBMISSION, "A value-level entry's origin does not fit how its column is derived"
    SAS_NAME_TOO_LONG = auto(), _SUBMISSION, "A name is not a valid SAS name for a submission"
    STALE_ARTIFACT = auto(), _SUBMISSION, "A saved dataset is out of date, or contradicts its metadata"
    STANDARD_MODEL_MISMATCH = auto(), _SUBMISSION, "A dataset or guide belongs to another model than its section"
    SUBMISSION_DATA_TYPE_NOT_ADMITTED = (auto(), _SUBMISSION,
        "A column's type does not admit this data_type or other metadata")
    SUBMISSION_LENGTH_INVALID = auto(), _SUBMISSION, "A length or a number of digits is too small"
    SUBMISSION_LENGTH_MISSING = (auto(), _SUBMISSION,
        "A variable lacks the length or significant digits that its type needs")
    SUBMISSION_LENGTH_NOT_APPLICABLE = (auto(), _SUBMISSION,
        "A variable has a length or significant digits that its type does not take")
    SUBMISSION_METADATA_MISSING = auto(), _SUBMISSION, "A dataset or column lacks what define.xml needs"
    SUBMISSION_NOT_OUTPUT_COLUMN = auto(), _SUBMISSION, "A column that is not delivered has submission metadata"
    TRANSPORT_DATASET_EMPTY = auto(), _SUBMISSION, "A dataset has no rows for its transport file, and no has_no_data"
    TRANSPORT_LABEL_INVALID = auto(), _SUBMISSION, "A label is not printable ASCII of at most 40 characters"
    TRANSPORT_TEXT_INVALID = auto(), _SUBMISSION, "The transport file cannot store a text value unchanged"
    UNKNOWN_CODELIST = auto(), _SUBMISSION, "The project has no codelist of this name"
    UNKNOWN_DOCUMENT = auto(), _SUBMISSION, "The section lists no document of this name"
    UNKNOWN_STANDARD = auto(), _SUBMISSION, "The section does not list the dataset's standard"
    UNTRANSPORTABLE_TEXT = auto(), _SUBMISSION, "Metadata has white space that readers of define.xml would change"
    VALUE_LEVEL_OVERLAP = auto(), _SUBMISSION, "Two value-level entries can select the same row"
    VALUE_LEVEL_WHERE_INVALID = (auto(), _SUBMISSION,
        "A value-level entry does not select by other text columns in a valid way")
    XPT_DISPLAY_FORMAT_INVALID = auto(), _SUBMISSION, "XPT cannot store a display format"
    XPT_LABEL_INVALID = auto(), _SUBMISSION, "XPT cannot store a label"
    XPT_NAME_INVALID = auto(), _SUBMISSION, "XPT cannot store a name"
    XPT_VALUE_OUT_OF_RANGE = auto(), _SUBMISSION, "XPT cannot store a number or date exactly"

    AMBIGUOUS_COLUMN = auto(), _TOOLS, "Several datasets have the column to explain"
    AMBIGUOUS_ROW = auto(), _TOOLS, "Several rows match the values given to explain"
    BENCHMARK_INVALID = (auto(), _TOOLS,
        "A benchmark names a specification outside its directory, or the engine does not give its expected result")
    BENCHMARK_MISSING = auto(), _TOOLS, "A directory holds no benchmark that the command can use"
    IMPORT_INCOMPLETE = auto(), _TOOLS, "Part of an imported file could not be converted unchanged", "warning"
    IMPORT_SOURCE_INVALID = auto(), _TOOLS, "A file is not a define.xml or workbook that can be imported"
    INTERPRETER_MISSING = auto(), _TOOLS, "The program that runs a script is not on PATH"
    INVALID_TOLERANCE = auto(), _TOOLS, "A tolerance is not a number of zero or more"
    INVALID_TRIAL = auto(), _TOOLS, "A result.json is not that of a Harbor trial"
    LABEL_TOO_LONG = auto(), _TOOLS, "A label takes more than 40 bytes", "warning"
    MISSING_LABEL = auto(), _TOOLS, "An output column has no label", "warning"
    NAME_TOO_LONG = auto(), _TOOLS, "The name of a dataset or output column takes more than 8 bytes", "warning"
    NO_SUCH_ROW = auto(), _TOOLS, "No row matches the values or number given to explain"
    NOT_GRADABLE = auto(), _TOOLS, "A benchmark has no output to grade, or several where one file is given"
    OUTPUT_IS_INPUT = auto(), _TOOLS, "A comparison would be saved over one of its datasets"
    OUTPUT_NOT_OURS = auto(), _TOOLS, "A file in the site's directory was not written by yamaa, or has been changed"
    PORT_UNAVAILABLE = auto(), _TOOLS, "The review server cannot use the port"
    REVIEW_OF_FAILURE = (auto(), _TOOLS,
        "A review page shows a run that stopped or differs from what is expected", "warning")
    REVIEW_UNREADABLE = auto(), _TOOLS, "A saved review cannot be read, and is not counted", "warning"
    ROWS_NOT_KEPT = auto(), _TOOLS, "A partitioned or skipped run has no rows to explain"
    SANDBOX_UNAVAILABLE = auto(), _TOOLS, "A script is not trusted, and bubblewrap does not work here"
    STALE_PAGE = auto(), _TOOLS, "A changed file of an earlier site stays in the directory", "warning"
    TRIALS_MISSING = auto(), _TOOLS, "A directory holds no Harbor trial"
    UNKNOWN_REVISION = auto(), _TOOLS, "Git has no such revision, or the specification cannot be read as of it"
    UNUSED_COLUMN = auto(), _TOOLS, "Nothing reads a declared column", "warning"
    UNUSED_INPUT = auto(), _TOOLS, "Nothing reads an input", "warning"
    UNUSED_INTERMEDIATE = auto(), _TOOLS, "Nothing reads an intermediate", "warning"
    # fmt: on
