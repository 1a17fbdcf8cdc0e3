/* Treatment emergence with partial start dates. */
data adsl;
  infile "/app/input/adsl.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $40;
  input STUDYID $ USUBJID $ TRTSDT :yymmdd10. TRTEDT :yymmdd10.;
run;

data ae;
  infile "/app/input/ae.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID AETERM AESTDTC $40;
  input STUDYID $ USUBJID $ AESEQ AETERM $ AESTDTC $;
run;

proc sort data=ae;
  by USUBJID;
run;

proc sort data=adsl;
  by USUBJID;
run;

data adae;
  merge ae(in=in_ae) adsl;
  by USUBJID;
  if in_ae;
  length ASTDTF TRTEMFL $1;
  if not missing(AESTDTC) then do;
    if index(put(TRTSDT, yymmdd10.), strip(AESTDTC)) = 1 then ASTDT = TRTSDT;
    else ASTDT = input(substr(cats(AESTDTC, "-01-01"), 1, 10), yymmdd10.);
    if length(AESTDTC) = 4 then ASTDTF = "M";
    else if length(AESTDTC) = 7 then ASTDTF = "D";
  end;
  if nmiss(ASTDT, TRTSDT) = 0 then do;
    ASTDY = ASTDT - TRTSDT + (ASTDT >= TRTSDT);
    if TRTSDT <= ASTDT <= TRTEDT + 28 then TRTEMFL = "Y";
  end;
run;

data result;
  retain STUDYID USUBJID AESEQ AESTDTC TRTSDT ASTDT ASTDTF ASTDY TRTEMFL;
  set adae;
  format TRTSDT ASTDT yymmdd10.;
  keep STUDYID USUBJID AESEQ AESTDTC TRTSDT ASTDT ASTDTF ASTDY TRTEMFL;
run;

proc export data=result outfile="/app/output/adae.csv" dbms=csv replace;
run;
