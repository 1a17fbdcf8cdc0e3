/* Last dose and cumulative dose at the onset of an adverse event. */
data ae;
  infile "/app/input/ae.csv" dsd firstobs=2 truncover;
  length USUBJID $40;
  input USUBJID $ AESEQ ASTDT :yymmdd10.;
run;

data doses;
  infile "/app/input/ex.csv" dsd firstobs=2 truncover;
  length USUBJID EXDOSFRQ $40;
  input USUBJID $ EXDOSE EXDOSFRQ $ STARTDT :yymmdd10. ENDDT :yymmdd10.;
  if EXDOSFRQ = "QD" then STEP = 1;
  else if EXDOSFRQ = "QOD" then STEP = 2;
  else STEP = 14;
  do DOSEDT = STARTDT to ENDDT by STEP;
    output;
  end;
run;

proc sql;
  create table taken as
  select a.USUBJID, a.AESEQ, a.ASTDT, d.DOSEDT as LDOSEDT, d.EXDOSE as LDOSE
  from ae as a left join doses as d on a.USUBJID = d.USUBJID and d.DOSEDT <= a.ASTDT
  order by a.USUBJID, a.AESEQ, d.DOSEDT;
quit;

data result;
  set taken;
  by USUBJID AESEQ;
  if first.AESEQ then CUMDOSE = 0;
  CUMDOSE + LDOSE;
  if last.AESEQ;
  format ASTDT LDOSEDT yymmdd10.;
run;

proc export data=result outfile="/app/output/adae.csv" dbms=csv replace;
run;
