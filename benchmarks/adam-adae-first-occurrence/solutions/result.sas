/* First occurrences of adverse events. */
data ae;
  infile "/app/input/ae.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID AEDECOD AESEV ASTDT TRTEMFL $40;
  input STUDYID $ USUBJID $ AESEQ AEDECOD $ AESEV $ ASTDT $ TRTEMFL $;
run;

data ae;
  set ae;
  if AESEV = "MILD" then ASEVN = 1;
  else if AESEV = "MODERATE" then ASEVN = 2;
  else if AESEV = "SEVERE" then ASEVN = 3;
run;

/* Flags the first treatment-emergent event of each group, which ends in the variable LAST_KEY. */
%macro flag_first(flag, group, last_key, order);
  proc sort data=ae;
    by &group descending TRTEMFL &order;
  run;

  data ae;
    set ae;
    by &group;
    length &flag $1;
    if first.&last_key and TRTEMFL = "Y" then &flag = "Y";
  run;
%mend;

%flag_first(AOCCFL, USUBJID, USUBJID, ASTDT AESEQ)
%flag_first(AOCCPFL, USUBJID AEDECOD, AEDECOD, ASTDT AESEQ)
%flag_first(AOCCIFL, USUBJID, USUBJID, descending ASEVN ASTDT AESEQ)

data result;
  retain STUDYID USUBJID AESEQ AEDECOD ASTDT TRTEMFL ASEVN AOCCFL AOCCPFL AOCCIFL;
  set ae;
  keep STUDYID USUBJID AESEQ AEDECOD ASTDT TRTEMFL ASEVN AOCCFL AOCCPFL AOCCIFL;
run;

proc export data=result outfile="/app/output/adae.csv" dbms=csv replace;
run;
