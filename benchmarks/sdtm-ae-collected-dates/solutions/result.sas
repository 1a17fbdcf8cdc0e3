/* Adverse event start dates from collected text. */
data raw;
  infile "/app/input/ae_raw.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID EVENT ONSET $200;
  input STUDYID $ USUBJID $ AESEQ EVENT $ GRADE ONSET $;
run;

data dm;
  infile "/app/input/dm.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $200;
  input STUDYID $ USUBJID $ RFSTDT :yymmdd10.;
run;

proc sort data=raw;
  by USUBJID;
run;

proc sort data=dm;
  by USUBJID;
run;

data ae;
  merge raw(in=in_raw) dm;
  by USUBJID;
  if in_raw;
  length AESEV $8 AESTDTC $10;
  DOMAIN = "AE";
  AETERM = upcase(EVENT);
  if not missing(GRADE) then AESEV = scan("MILD MODERATE SEVERE", GRADE);
  if length(ONSET) = 9 then do;
    start = input(ONSET, date9.);
    AESTDTC = put(start, yymmdd10.);
    AESTDY = start - RFSTDT + (start >= RFSTDT);
  end;
  else if length(ONSET) = 7 then AESTDTC = substr(put(input(cats("01", ONSET), date9.), yymmdd10.), 1, 7);
  else AESTDTC = ONSET;
run;

data result;
  retain STUDYID DOMAIN USUBJID AESEQ AETERM AESEV AESTDTC AESTDY;
  set ae;
  keep STUDYID DOMAIN USUBJID AESEQ AETERM AESEV AESTDTC AESTDY;
run;

proc export data=result outfile="/app/output/ae.csv" dbms=csv replace;
run;
