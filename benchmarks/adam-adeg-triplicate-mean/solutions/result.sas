/* The mean of replicate ECG readings. */
data eg;
  infile "/app/input/eg.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $40;
  input STUDYID $ USUBJID $ AVISITN EGREPNUM EGSTRESN;
run;

proc sort data=eg;
  by USUBJID AVISITN EGREPNUM;
run;

data adeg;
  set eg;
  by USUBJID AVISITN;
  length DTYPE $7 CRIT1FL $1;
  PARAMCD = "QTCF";
  if first.USUBJID then ASEQ = 0;
  if first.AVISITN then do;
    total = 0;
    reading_count = 0;
  end;
  AVAL = EGSTRESN;
  total + AVAL;
  reading_count + (not missing(AVAL));
  ASEQ + 1;
  output;
  if last.AVISITN and reading_count > 0 then do;
    EGREPNUM = .;
    AVAL = round(total / reading_count);
    DTYPE = "AVERAGE";
    CRIT1FL = ifc(AVAL > 450, "Y", "N");
    ASEQ + 1;
    output;
  end;
run;

data result;
  retain STUDYID USUBJID ASEQ PARAMCD AVISITN EGREPNUM AVAL DTYPE CRIT1FL;
  set adeg;
  keep STUDYID USUBJID ASEQ PARAMCD AVISITN EGREPNUM AVAL DTYPE CRIT1FL;
run;

proc export data=result outfile="/app/output/adeg.csv" dbms=csv replace;
run;
