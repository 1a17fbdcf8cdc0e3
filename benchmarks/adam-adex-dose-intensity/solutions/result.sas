/* Total dose and relative dose intensity. */
data ex;
  infile "/app/input/ex.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $40;
  input STUDYID $ USUBJID $ EXSEQ PLANDOSE EXDOSE;
run;

proc sql;
  create table totals as
  select STUDYID, USUBJID, sum(coalesce(EXDOSE, 0)) as total_dose, sum(EXDOSE > 0) as dose_count,
         sum(PLANDOSE) as planned_dose
  from ex
  group by STUDYID, USUBJID;
quit;

data adex;
  set totals;
  length PARAMCD $8;
  PARAMCD = "TOTDOSE";
  AVAL = total_dose;
  output;
  PARAMCD = "NDOSE";
  AVAL = dose_count;
  output;
  PARAMCD = "RDI";
  AVAL = round(100 * total_dose / planned_dose, 0.1);
  output;
run;

data result;
  retain STUDYID USUBJID PARAMCD AVAL;
  set adex;
  keep STUDYID USUBJID PARAMCD AVAL;
run;

proc export data=result outfile="/app/output/adex.csv" dbms=csv replace;
run;
