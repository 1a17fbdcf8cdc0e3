/* Reference ranges by test and sex. */
data raw;
  infile "/app/input/lb_raw.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID LBTESTCD $40;
  input STUDYID $ USUBJID $ LBSEQ LBTESTCD $ LBSTRESN;
run;

data dm;
  infile "/app/input/dm.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID SEX $40;
  input STUDYID $ USUBJID $ SEX $;
run;

data ranges;
  infile "/app/input/lbrange.csv" dsd firstobs=2 truncover;
  length LBTESTCD SEX UNIT $40;
  input LBTESTCD $ SEX $ UNIT $ NRLO NRHI;
run;

proc sql;
  create table lb as
  select "LB" as DOMAIN, r.STUDYID, r.USUBJID, r.LBSEQ, r.LBTESTCD, r.LBSTRESN,
         n.UNIT as LBSTRESU, n.NRLO as LBSTNRLO, n.NRHI as LBSTNRHI
  from raw as r
  left join dm as d on r.STUDYID = d.STUDYID and r.USUBJID = d.USUBJID
  left join ranges as n on r.LBTESTCD = n.LBTESTCD and d.SEX = n.SEX;
quit;

data lb;
  set lb;
  length LBNRIND $6;
  if nmiss(LBSTRESN, LBSTNRLO, LBSTNRHI) > 0 then LBNRIND = "";
  else if LBSTRESN < LBSTNRLO then LBNRIND = "LOW";
  else if LBSTRESN > LBSTNRHI then LBNRIND = "HIGH";
  else LBNRIND = "NORMAL";
run;

proc export data=lb outfile="/app/output/lb.csv" dbms=csv replace;
run;
