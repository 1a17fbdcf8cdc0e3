/* Vital signs in standard units. */
data vitals;
  infile "/app/input/vitals.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID WEIGHT WEIGHTU TEMP TEMPU $40;
  input STUDYID $ USUBJID $ VISITNUM WEIGHT $ WEIGHTU $ TEMP $ TEMPU $;
run;

proc sort data=vitals;
  by USUBJID VISITNUM;
run;

data vs;
  set vitals;
  by USUBJID;
  length VSTESTCD VSORRES VSORRESU VSSTRESU $40;
  array results{2} TEMP WEIGHT;
  array units{2} TEMPU WEIGHTU;
  DOMAIN = "VS";
  if first.USUBJID then VSSEQ = 0;
  do test_index = 1 to 2;
    VSTESTCD = scan("TEMP WEIGHT", test_index);
    VSSTRESU = scan("C kg", test_index);
    VSORRES = results{test_index};
    VSORRESU = units{test_index};
    VSSTRESN = input(VSORRES, best32.);
    if VSORRESU = "LB" then VSSTRESN = VSSTRESN * 0.45359237;
    else if VSORRESU = "F" then VSSTRESN = (VSSTRESN - 32) * 5 / 9;
    VSSTRESN = round(VSSTRESN, 0.1);
    if not missing(VSORRES) then do;
      VSSEQ + 1;
      output;
    end;
  end;
run;

data result;
  retain STUDYID DOMAIN USUBJID VSSEQ VSTESTCD VSORRES VSORRESU VSSTRESN VSSTRESU VISITNUM;
  set vs;
  keep STUDYID DOMAIN USUBJID VSSEQ VSTESTCD VSORRES VSORRESU VSSTRESN VSSTRESU VISITNUM;
run;

proc export data=result outfile="/app/output/vs.csv" dbms=csv replace;
run;
