/* Demographics from one record per form item. */
data items;
  infile "/app/input/items.csv" dsd firstobs=2 truncover;
  length STUDYID SITEID SUBJID ITEM VALUE $40;
  input STUDYID $ SITEID $ SUBJID $ ITEM $ VALUE $;
run;

proc sort data=items;
  by STUDYID SITEID SUBJID;
run;

data dm;
  set items;
  by STUDYID SITEID SUBJID;
  length USUBJID $40 RFICDTC BRTHDTC $10 AGEU $5 SEX $1;
  retain RFICDTC BRTHDTC SEX;
  if first.SUBJID then call missing(RFICDTC, BRTHDTC, SEX);
  if ITEM = "BIRTH" then BRTHDTC = VALUE;
  else if ITEM = "CONSENT" then RFICDTC = VALUE;
  else if ITEM = "SEX" then SEX = upcase(substr(VALUE, 1, 1));
  if last.SUBJID;
  DOMAIN = "DM";
  USUBJID = catx("-", STUDYID, SITEID, SUBJID);
  if missing(SEX) then SEX = "U";
  if cmiss(RFICDTC, BRTHDTC) = 0 then do;
    AGE = floor((input(compress(RFICDTC, "-"), 8.) - input(compress(BRTHDTC, "-"), 8.)) / 10000);
    AGEU = "YEARS";
  end;
run;

data result;
  retain STUDYID DOMAIN USUBJID SUBJID SITEID RFICDTC BRTHDTC AGE AGEU SEX;
  set dm;
  keep STUDYID DOMAIN USUBJID SUBJID SITEID RFICDTC BRTHDTC AGE AGEU SEX;
run;

proc export data=result outfile="/app/output/dm.csv" dbms=csv replace;
run;
