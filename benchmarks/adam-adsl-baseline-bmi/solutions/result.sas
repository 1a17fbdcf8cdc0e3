/* Baseline body mass index and its groups. */
data dm;
  infile "/app/input/dm.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID RFSTDTC $40;
  input STUDYID $ USUBJID $ AGE RFSTDTC $;
run;

data vs;
  infile "/app/input/vs.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID VSTESTCD VSDTC $40;
  input STUDYID $ USUBJID $ VSTESTCD $ VSSTRESN VSDTC $;
run;

proc sort data=dm;
  by USUBJID;
run;

proc sort data=vs;
  by USUBJID VSDTC;
run;

data adsl;
  merge dm(in=in_dm) vs;
  by USUBJID;
  retain HEIGHTBL WEIGHTBL;
  length AGEGR1 BMIBLGR1 $6;
  if first.USUBJID then call missing(HEIGHTBL, WEIGHTBL);
  if not missing(VSSTRESN) and VSDTC <= RFSTDTC then do;
    if VSTESTCD = "HEIGHT" then HEIGHTBL = VSSTRESN;
    else if VSTESTCD = "WEIGHT" then WEIGHTBL = VSSTRESN;
  end;
  if in_dm and last.USUBJID;
  if AGE >= 65 then AGEGR1 = ">=65";
  else if not missing(AGE) then AGEGR1 = "<65";
  BMIBL = round(WEIGHTBL / (HEIGHTBL / 100) ** 2, 0.1);
  if BMIBL >= 30 then BMIBLGR1 = ">=30";
  else if BMIBL >= 25 then BMIBLGR1 = "25-<30";
  else if not missing(BMIBL) then BMIBLGR1 = "<25";
run;

data result;
  retain STUDYID USUBJID AGE AGEGR1 HEIGHTBL WEIGHTBL BMIBL BMIBLGR1;
  set adsl;
  keep STUDYID USUBJID AGE AGEGR1 HEIGHTBL WEIGHTBL BMIBL BMIBLGR1;
run;

proc export data=result outfile="/app/output/adsl.csv" dbms=csv replace;
run;
