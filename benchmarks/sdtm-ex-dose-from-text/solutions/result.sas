/* Dose, unit and frequency from free text. */
data dosing;
  infile "/app/input/dosing.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID DOSE EXSTDTC $200;
  input STUDYID $ USUBJID $ EXSEQ DOSE $ EXSTDTC $;
run;

data ex;
  set dosing;
  length EXDOSTXT text $200 EXDOSU $2 EXDOSFRQ $3;
  DOMAIN = "EX";
  text = lowcase(DOSE);
  pattern = prxparse("/^([0-9]+(?:\.[0-9]+)?) *(mg|mcg)\b/");
  if prxmatch(pattern, text) then do;
    EXDOSE = input(prxposn(pattern, 1, text), best32.);
    EXDOSU = ifc(prxposn(pattern, 2, text) = "mg", "mg", "ug");
  end;
  else EXDOSTXT = DOSE;
  if prxmatch("/(twice daily|bid) *$/", text) then EXDOSFRQ = "BID";
  else if prxmatch("/(daily|qd) *$/", text) then EXDOSFRQ = "QD";
run;

data result;
  retain STUDYID DOMAIN USUBJID EXSEQ EXDOSE EXDOSTXT EXDOSU EXDOSFRQ EXSTDTC;
  set ex;
  keep STUDYID DOMAIN USUBJID EXSEQ EXDOSE EXDOSTXT EXDOSU EXDOSFRQ EXSTDTC;
run;

proc export data=result outfile="/app/output/ex.csv" dbms=csv replace;
run;
