/* Laboratory results as display text. */
data _null_;
  infile "/app/input/lb.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID PARAMCD AVALC AVALCS $40 line $300;
  input STUDYID $ USUBJID $ PARAMCD $ AVAL;
  file "/app/output/adlb.csv" lrecl=300;
  if _n_ = 1 then put "STUDYID,USUBJID,PARAMCD,AVAL,AVALC,AVALCS";

  if missing(AVAL) then AVALC = "NOT DONE";
  else do;
    AVALC = strip(put(round(AVAL, 0.01), 32.2));
    AVALCS = strip(put(round(AVAL, 0.1), 32.1));
    if length(AVALC) < 8 then AVALC = repeat(" ", 7 - length(AVALC)) || AVALC;
  end;

  /* The line is built by hand because PROC EXPORT drops leading spaces. */
  line = catx(",", STUDYID, USUBJID, PARAMCD, put(AVAL, best32.)) || ",";
  line = trim(compress(line)) || trim(AVALC) || "," || strip(AVALCS);
  put line;
run;
