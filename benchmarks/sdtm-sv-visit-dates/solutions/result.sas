/* Visit dates from the forms of each visit. */
data dm;
  infile "/app/input/dm.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $40;
  input STUDYID $ USUBJID $ RFSTDT :yymmdd10.;
run;

data forms;
  infile "/app/input/forms.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID VISIT FORM $40;
  input STUDYID $ USUBJID $ VISITNUM VISIT $ FORM $ FORMDT :yymmdd10.;
run;

proc sql;
  create table visits as
  select STUDYID, USUBJID, VISITNUM, VISIT, min(FORMDT) as SVSTDTC, max(FORMDT) as SVENDTC
  from forms
  where not missing(FORMDT)
  group by STUDYID, USUBJID, VISITNUM, VISIT;
quit;

proc sort data=visits;
  by USUBJID;
run;

proc sort data=dm;
  by USUBJID;
run;

data sv;
  merge visits(in=in_visits) dm;
  by USUBJID;
  if in_visits;
  DOMAIN = "SV";
  SVSTDY = SVSTDTC - RFSTDT + (SVSTDTC >= RFSTDT);
  SVENDY = SVENDTC - RFSTDT + (SVENDTC >= RFSTDT);
run;

data result;
  retain STUDYID DOMAIN USUBJID VISITNUM VISIT SVSTDTC SVENDTC SVSTDY SVENDY;
  set sv;
  format SVSTDTC SVENDTC yymmdd10.;
  keep STUDYID DOMAIN USUBJID VISITNUM VISIT SVSTDTC SVENDTC SVSTDY SVENDY;
run;

proc export data=result outfile="/app/output/sv.csv" dbms=csv replace;
run;
