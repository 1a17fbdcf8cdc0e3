/* Laboratory results with a row for the maximum after baseline. */
data lb;
  infile "/app/input/lb.csv" dsd firstobs=2 truncover;
  length USUBJID PARAMCD AVISIT $40;
  input USUBJID $ PARAMCD $ AVISIT $ ADY AVAL;
run;

data limits;
  infile "/app/input/limits.csv" dsd firstobs=2 truncover;
  length PARAMCD PARAM $40;
  input PARAMCD $ PARAM $ RISE;
run;

proc sort data=lb(where=(ADY <= 1 and not missing(AVAL))) out=before;
  by USUBJID PARAMCD ADY;
run;

data baseline;
  set before;
  by USUBJID PARAMCD;
  if last.PARAMCD;
run;

proc sql;
  create table joined as
  select r.USUBJID, r.PARAMCD, l.PARAM, r.AVISIT, r.ADY, r.AVAL, b.AVAL as BASE, l.RISE
  from lb as r
  inner join limits as l on r.PARAMCD = l.PARAMCD
  left join baseline as b on r.USUBJID = b.USUBJID and r.PARAMCD = b.PARAMCD;
quit;

data collected;
  set joined;
  if ADY > 1 and nmiss(AVAL, BASE) = 0 then CHG = AVAL - BASE;
  length CRIT1FL $1;
  if CHG >= RISE then CRIT1FL = "Y";
  drop RISE;
run;

proc sort data=collected(where=(ADY > 1 and not missing(AVAL))) out=later;
  by USUBJID PARAMCD descending AVAL ADY;
run;

data maximum;
  set later;
  by USUBJID PARAMCD;
  if first.PARAMCD;
  AVISIT = "Maximum";
  DTYPE = "MAXIMUM";
run;

data result;
  set collected maximum;
run;

proc export data=result outfile="/app/output/adlb.csv" dbms=csv replace;
run;
