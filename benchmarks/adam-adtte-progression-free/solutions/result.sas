/* Progression-free survival. */
data adsl;
  infile "/app/input/adsl.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $40;
  input STUDYID $ USUBJID $ STARTDT :yymmdd10. DTHDT :yymmdd10.;
run;

data rs;
  infile "/app/input/rs.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID RSSTRESC $40;
  input STUDYID $ USUBJID $ RSSTRESC $ RSDT :yymmdd10.;
run;

proc sql;
  create table assessments as
  select USUBJID, min(case when RSSTRESC = "PD" then RSDT else . end) as progression,
         max(case when RSSTRESC ne "NE" then RSDT else . end) as assessed
  from rs
  group by USUBJID;
quit;

proc sort data=adsl;
  by USUBJID;
run;

data adtte;
  merge adsl assessments;
  by USUBJID;
  if not missing(STARTDT);
  length EVNTDESC $15;
  PARAMCD = "PFS";
  event = min(progression, DTHDT);
  ADT = coalesce(event, assessed, STARTDT);
  AVAL = ADT - STARTDT + 1;
  CNSR = missing(event);
  if CNSR = 0 and event = progression then EVNTDESC = "Progression";
  else if CNSR = 0 then EVNTDESC = "Death";
  else if not missing(assessed) then EVNTDESC = "Last assessment";
  else EVNTDESC = "Randomization";
run;

data result;
  retain STUDYID USUBJID PARAMCD STARTDT ADT AVAL CNSR EVNTDESC;
  set adtte;
  format STARTDT ADT yymmdd10.;
  keep STUDYID USUBJID PARAMCD STARTDT ADT AVAL CNSR EVNTDESC;
run;

proc export data=result outfile="/app/output/adtte.csv" dbms=csv replace;
run;
