/* The epoch in which a medication started. */
data raw;
  infile "/app/input/cm_raw.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID CMTRT CMSTDTC $40;
  input STUDYID $ USUBJID $ CMSEQ CMTRT $ CMSTDTC $;
run;

data se;
  infile "/app/input/se.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID EPOCH SESTDTC SEENDTC $40;
  input STUDYID $ USUBJID $ EPOCH $ SESTDTC $ SEENDTC $;
run;

proc sql;
  create table candidates as
  select c.*, e.EPOCH, e.SESTDTC
  from raw as c
  left join se as e
    on c.USUBJID = e.USUBJID and length(c.CMSTDTC) = 10 and e.SESTDTC <= c.CMSTDTC and c.CMSTDTC <= e.SEENDTC
  order by c.USUBJID, c.CMSEQ, e.SESTDTC;
quit;

data cm;
  set candidates;
  by USUBJID CMSEQ;
  if last.CMSEQ;
  DOMAIN = "CM";
run;

data result;
  retain STUDYID DOMAIN USUBJID CMSEQ CMTRT CMSTDTC EPOCH;
  set cm;
  keep STUDYID DOMAIN USUBJID CMSEQ CMTRT CMSTDTC EPOCH;
run;

proc export data=result outfile="/app/output/cm.csv" dbms=csv replace;
run;
