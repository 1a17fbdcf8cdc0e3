yamaa: "1.0"
type: project
study: {id: CDISCPILOT01, name: CDISCPILOT01, description: Xanomeline in Alzheimer's disease, protocol_name: CDISCPILOT01}
adam:
  specs: [adsl.yaml, adae.yaml, adlb.yaml, advs.yaml, adrs.yaml, adtte.yaml, adpc.yaml]
  standards: [{name: ADaMIG, version: "1.3", status: Final}]
  define: output/define.xml
  transport: xpt
  infer_metadata: true
