/* Analysis visits from study-day windows. */
data vs;
  infile "/app/input/vs.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID PARAMCD $40;
  input STUDYID $ USUBJID $ VSSEQ PARAMCD $ AVAL ADY;
run;

data windows;
  infile "/app/input/windows.csv" dsd firstobs=2 truncover;
  length STUDYID AVISIT $40;
  input STUDYID $ AVISIT $ AWLO AWTARGET AWHI;
run;

proc sql;
  create table advs as
  select v.*, w.AVISIT, w.AWTARGET, abs(v.ADY - w.AWTARGET) as AWTDIFF, missing(v.AVAL) as is_missing
  from vs as v
  left join windows as w on v.STUDYID = w.STUDYID and w.AWLO <= v.ADY and v.ADY <= w.AWHI;
quit;

proc sort data=advs;
  by USUBJID PARAMCD AVISIT is_missing AWTDIFF descending ADY;
run;

data advs;
  set advs;
  by USUBJID PARAMCD AVISIT;
  length ANL01FL $1;
  if first.AVISIT and not missing(AVISIT) and not is_missing then ANL01FL = "Y";
run;

data result;
  retain STUDYID USUBJID VSSEQ PARAMCD ADY AVAL AVISIT AWTARGET AWTDIFF ANL01FL;
  set advs;
  keep STUDYID USUBJID VSSEQ PARAMCD ADY AVAL AVISIT AWTARGET AWTDIFF ANL01FL;
run;

proc export data=result outfile="/app/output/advs.csv" dbms=csv replace;
run;
