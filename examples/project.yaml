# A small synthetic study: raw exports to SDTM to ADaM. No real person is behind any of its data.
yamaa: "1.0"
type: project

study:
  id: DEMO01
  name: DEMO01
  description: Drug 50 mg against placebo, with liver and glucose tests
  protocol_name: DEMO01

codelists: [codelists.yaml]

sdtm:
  specs: [sdtm/dm.yaml, sdtm/lb.yaml]
  standards:
    - {name: SDTMIG, version: "3.4", status: Final}
  documents:
    - {id: CRF, kind: annotated_crf, title: Annotated case report form, link: acrf.pdf}
  define: output/sdtm/define.xml
  transport: xpt
  # Origins and methods come from the derivations, and lengths from the data.
  infer_metadata: true

adam:
  specs: [adam/adsl.yaml, adam/adlb.yaml]
  standards:
    - {name: ADaMIG, version: "1.3", status: Final}
  define: output/adam/define.xml
  transport: xpt
  infer_metadata: true
