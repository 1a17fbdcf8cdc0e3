yamaa: "1.0"
type: spec
model: SDTM
domain: CO
keys: [STUDYID, USUBJID, COSEQ]
input:
  COMMENTS: {path: input/comments.csv, types: {LINE: int}}
filter: COMMENTS.TEXT IS NOT NULL
output:
  path: co.csv
  columns: [STUDYID, DOMAIN, USUBJID, COSEQ, COVAL, COVAL1, COVAL2]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: COMMENTS.STUDYID
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'CO'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: COMMENTS.USUBJID
  - name: COSEQ
    type: int
    label: Sequence Number
    derivation: COMMENTS.LINE
  - name: COMMENT
    type: str
    label: Comment with Single Spaces
    derivation:
      str_replace: {source: COMMENTS.TEXT, pattern: " +", replacement: " "}
  - name: COVAL
    type: str
    label: Comment
    derivation:
      str_substr: {source: COMMENT, piece: 1, length: 200}
  - name: COVAL1
    type: str
    label: Comment 1
    derivation:
      str_substr: {source: COMMENT, piece: 2, length: 200}
  - name: COVAL2
    type: str
    label: Comment 2
    derivation:
      str_substr: {source: COMMENT, piece: 3, length: 200}
