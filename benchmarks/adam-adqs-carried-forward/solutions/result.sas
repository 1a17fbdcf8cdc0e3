/* Pain scores carried forward to missed visits. */
data adsl;
  infile "/app/input/adsl.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID ITTFL $40;
  input STUDYID $ USUBJID $ ITTFL $;
run;

data qs;
  infile "/app/input/qs.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $40;
  input STUDYID $ USUBJID $ VISITNUM QSSTRESN;
run;

data visits;
  infile "/app/input/visits.csv" dsd firstobs=2 truncover;
  length STUDYID VISIT $40;
  input STUDYID $ VISITNUM VISIT $;
run;

proc sql;
  create table grid as
  select s.STUDYID, s.USUBJID, v.VISITNUM as AVISITN, v.VISIT as AVISIT, q.QSSTRESN
  from adsl as s
  inner join visits as v on s.STUDYID = v.STUDYID
  left join qs as q on s.USUBJID = q.USUBJID and v.VISITNUM = q.VISITNUM
  where s.ITTFL = "Y"
  order by s.USUBJID, v.VISITNUM;
quit;

data adqs;
  set grid;
  by USUBJID;
  retain AVAL;
  length DTYPE $4;
  PARAMCD = "PAIN";
  if first.USUBJID or not missing(QSSTRESN) then AVAL = QSSTRESN;
  else if not missing(AVAL) then DTYPE = "LOCF";
run;

data result;
  retain STUDYID USUBJID PARAMCD AVISITN AVISIT AVAL DTYPE;
  set adqs;
  keep STUDYID USUBJID PARAMCD AVISITN AVISIT AVAL DTYPE;
run;

proc export data=result outfile="/app/output/adqs.csv" dbms=csv replace;
run;
