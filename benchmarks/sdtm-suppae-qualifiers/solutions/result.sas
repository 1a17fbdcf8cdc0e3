/* Supplemental qualifiers for adverse events. */
data raw;
  infile "/app/input/ae_raw.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID IDVARVAL AETERM SPECIAL DEVICE $40;
  input STUDYID $ USUBJID $ IDVARVAL $ AETERM $ SPECIAL $ DEVICE $;
run;

data suppae;
  set raw;
  length QNAM $8 QLABEL $40 QVAL $2;
  array answers{2} SPECIAL DEVICE;
  RDOMAIN = "AE";
  IDVAR = "AESEQ";
  QORIG = "CRF";
  do field_index = 1 to 2;
    QNAM = scan("AESI AERELDEV", field_index);
    QLABEL = scan("Event of Special Interest|Related to Device", field_index, "|");
    if answers{field_index} = "Not applicable" then QVAL = "NA";
    else QVAL = substr(answers{field_index}, 1, 1);
    if not missing(QVAL) then output;
  end;
run;

data result;
  retain STUDYID RDOMAIN USUBJID IDVAR IDVARVAL QNAM QLABEL QVAL QORIG;
  set suppae;
  keep STUDYID RDOMAIN USUBJID IDVAR IDVARVAL QNAM QLABEL QVAL QORIG;
run;

proc export data=result outfile="/app/output/suppae.csv" dbms=csv replace;
run;
