/* Change from baseline in laboratory results. */
data adsl;
  infile "/app/input/adsl.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID $40;
  input STUDYID $ USUBJID $ TRTSDT :yymmdd10.;
run;

data lb;
  infile "/app/input/lb.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID PARAMCD $40;
  input STUDYID $ USUBJID $ LBSEQ PARAMCD $ AVAL ADT :yymmdd10.;
run;

proc sort data=lb;
  by USUBJID;
run;

proc sort data=adsl;
  by USUBJID;
run;

data lb;
  merge lb(in=in_lb) adsl;
  by USUBJID;
  if in_lb;
run;

proc sort data=lb;
  by USUBJID PARAMCD ADT LBSEQ;
run;

data baseline(keep=USUBJID PARAMCD BASE baseline_seq);
  set lb(where=(not missing(AVAL) and ADT <= TRTSDT));
  by USUBJID PARAMCD;
  if last.PARAMCD;
  BASE = AVAL;
  baseline_seq = LBSEQ;
run;

data adlb;
  merge lb baseline;
  by USUBJID PARAMCD;
  length ABLFL $1;
  if LBSEQ = baseline_seq then ABLFL = "Y";
  if ADT > TRTSDT and nmiss(AVAL, BASE) = 0 then do;
    CHG = AVAL - BASE;
    if BASE ne 0 then PCHG = 100 * CHG / BASE;
  end;
run;

data result;
  retain STUDYID USUBJID LBSEQ PARAMCD ADT AVAL ABLFL BASE CHG PCHG;
  set adlb;
  format ADT yymmdd10. CHG PCHG best32.;
  keep STUDYID USUBJID LBSEQ PARAMCD ADT AVAL ABLFL BASE CHG PCHG;
run;

proc export data=result outfile="/app/output/adlb.csv" dbms=csv replace;
run;
