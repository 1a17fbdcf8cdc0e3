/* Treatment dates and the safety population. */
data dm;
  infile "/app/input/dm.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID TRT01P $40;
  input STUDYID $ USUBJID $ TRT01P $;
run;

data ex;
  infile "/app/input/ex.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID EXTRT $40;
  input STUDYID $ USUBJID $ EXTRT $ EXDOSE EXSTDT :yymmdd10. EXENDT :yymmdd10.;
run;

proc sql;
  create table treated as
  select USUBJID, min(EXSTDT) as TRTSDT, max(coalesce(EXENDT, EXSTDT)) as TRTEDT
  from ex
  where EXTRT = "PLACEBO" or EXDOSE > 0
  group by USUBJID;
quit;

proc sort data=dm;
  by USUBJID;
run;

data adsl;
  merge dm(in=in_dm) treated(in=is_treated);
  by USUBJID;
  if in_dm;
  length SAFFL $1;
  if TRT01P = "Placebo" then TRT01PN = 0;
  else if TRT01P = "Orcanib 50 mg" then TRT01PN = 50;
  else if TRT01P = "Orcanib 100 mg" then TRT01PN = 100;
  TRTDURD = TRTEDT - TRTSDT + 1;
  SAFFL = ifc(is_treated, "Y", "N");
run;

data result;
  retain STUDYID USUBJID TRT01P TRT01PN TRTSDT TRTEDT TRTDURD SAFFL;
  set adsl;
  format TRTSDT TRTEDT yymmdd10.;
  keep STUDYID USUBJID TRT01P TRT01PN TRTSDT TRTEDT TRTDURD SAFFL;
run;

proc export data=result outfile="/app/output/adsl.csv" dbms=csv replace;
run;
