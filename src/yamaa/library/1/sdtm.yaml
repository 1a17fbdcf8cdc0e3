yamaa: "1.0"
type: spec
rules:
  sequence:
    description: The records of each ${by} are numbered from 1. Records that tie keep their order.
    source: sdtmval, assign_SEQ.
    params: [domain, order, by: [USUBJID]]
    columns:
      - name: ${domain}SEQ
        type: int
        label: Sequence Number
        derivation: {row_number: {window: {group_by: $by, order_by: $order}}}

  dy:
    description: >-
      The study day of the ISO 8601 text $dtc, with the date of $reference as day 1 and no day 0. A partial date has none.
    source: sdtmval, calc_DY.
    params: [dtc, reference: DM.RFSTDTC]
    value: study_day(to_date($dtc), to_date($reference))

  study_days:
    description: The study days of the dates of a domain.
    source: sdtmval, calc_DY.
    params: [domain, reference: DM.RFSTDTC]
    columns:
      - for: [infix, label]
        in: [["", Study Day of Visit/Collection/Exam], [ST, Study Day of Start of Observation], [EN, Study Day of End of Observation]]
        yield:
          name: ${domain}${infix}DY
          type: int
          label: ${label}
          derivation: dy(${domain}${infix}DTC, $reference)

  epoch:
    description: >-
      The epoch of the subject's element in $elements that started last on or before $dtc, unless it ended before $dtc. On the
      boundary of two elements, the later one counts. Times are compared as far as both are known. A partial date has no epoch.
    source: CDISC wiki, the Subject Elements domain; the sdtm-epoch project, for the boundary.
    params: [dtc, elements: SE]
    intermediates:
      - id: EPOCH_ELEMENTS
        dataset: $elements
        derivations:
          FIRST: impute($elements.SESTDTC, time = first, type = datetime)
          LAST: impute($elements.SEENDTC, time = last, type = datetime)
      - id: EPOCH_ELEMENT
        dataset: EPOCH_ELEMENTS
        key: [USUBJID]
        between: {value: "impute($dtc, time = last, type = datetime)", lower: FIRST}
        order_by: [EPOCH_ELEMENTS.FIRST, {variable: EPOCH_ELEMENTS.LAST, nulls: last}]
        keep: last
    columns:
      - name: EPOCH
        type: str
        label: Epoch
        derivation: case(EPOCH_ELEMENT.LAST IS NULL OR impute($dtc, time = first, type = datetime) <= EPOCH_ELEMENT.LAST, EPOCH_ELEMENT.EPOCH)

  supp_in:
    description: >-
      The value of the qualifier in $dataset for the same subject and parent record. A second value, or a qualifier that is
      linked by another variable, stops the run.
    source: the SUPPAE and SUPPDM datasets of the CDISC pilot study.
    params: [dataset, qualifiers, idvar: null]
    intermediates:
      - for: &qualifier [name, label: null, type: str]
        in: $qualifiers
        yield:
          - {id: "${name}_ALL", dataset: $dataset, filter: "$dataset.QNAM = '${name}'"}
          - if: $idvar
            id: ${name}_LINKED
            dataset: ${name}_ALL
            derivations:
              VALUE: {type: str, derivation: "${name}_ALL.IDVARVAL"}
              LINK: >-
                case(mapping(${name}_ALL.IDVAR, {'${idvar}': 1}) = 1, str_replace(VALUE, '^ +| +$$', ''))
          - {if: $idvar, id: "${name}_SUPP", dataset: "${name}_LINKED", key: {USUBJID: USUBJID, LINK: "${dataset}_${idvar}"}}
          - {unless: $idvar, id: "${name}_SUPP", dataset: "${name}_ALL", key: [USUBJID]}
    columns:
      - {if: $idvar, name: "${dataset}_${idvar}", type: str, derivation: $idvar}
      - for: *qualifier
        in: $qualifiers
        yield: {name: "${name}", type: "${type}", label: "${label}", derivation: "${name}_SUPP.QVAL"}

  supp_out:
    description: One record for each record of $dataset and each qualifier that has a value there.
    source: the SUPPAE and SUPPDM datasets of the CDISC pilot study.
    params: [dataset, qualifiers, idvar: null, domain: $dataset]
    rows:
      - for: [name, label, origin, evaluator: null, value: "$dataset.${name}"]
        in: $qualifiers
        yield:
          id: ${domain}_${name}
          dataset: $dataset
          filter: QVAL IS NOT NULL
          derivations:
            QNAM: "'${name}'"
            QLABEL: "'${label}'"
            QVAL: $value
            QORIG: "'${origin}'"
            QEVAL: "'${evaluator}'"
    columns:
      - {name: STUDYID, type: str, label: Study Identifier, derivation: $dataset.STUDYID}
      - {name: RDOMAIN, type: str, label: Related Domain Abbreviation, derivation: "'${domain}'"}
      - {name: USUBJID, type: str, label: Unique Subject Identifier, derivation: $dataset.USUBJID}
      - {name: IDVAR, type: str, label: Identifying Variable, derivation: "'${idvar}'"}
      - {if: $idvar, name: IDVARVAL, type: str, label: Identifying Variable Value, derivation: "$dataset.${idvar}"}
      - {unless: $idvar, name: IDVARVAL, type: str, label: Identifying Variable Value, derivation: null}
      - {name: QNAM, type: str, label: Qualifier Variable Name}
      - {name: QLABEL, type: str, label: Qualifier Variable Label}
      - {name: QVAL, type: str, label: Data Value}
      - {name: QORIG, type: str, label: Origin}
      - {name: QEVAL, type: str, label: Evaluator}
