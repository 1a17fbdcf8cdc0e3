/* Sampling times relative to dosing. */
data ex;
  infile "/app/input/ex.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID EXSTDTC $40;
  input STUDYID $ USUBJID $ EXSTDTC $;
run;

data pc;
  infile "/app/input/pc.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID PCSTRESC PCDTC PCELTM $40;
  input STUDYID $ USUBJID $ PCSEQ PCSTRESC $ PCDTC $ PCELTM $;
run;

proc sql;
  create table samples as
  select p.STUDYID, p.USUBJID, p.PCSEQ, p.PCSTRESC, p.PCDTC, p.PCELTM, min(e.EXSTDTC) as first_dtc,
         max(case when e.EXSTDTC < p.PCDTC then e.EXSTDTC else "" end) as previous_dtc
  from pc as p
  left join ex as e on p.USUBJID = e.USUBJID
  group by p.STUDYID, p.USUBJID, p.PCSEQ, p.PCSTRESC, p.PCDTC, p.PCELTM;
quit;

data adpc;
  set samples;
  if not missing(PCDTC) then ADTM = input(cats(PCDTC, ":00"), e8601dt19.);
  if not missing(first_dtc) then do;
    PCRFTDTM = input(cats(coalescec(previous_dtc, first_dtc), ":00"), e8601dt19.);
    AFRLT = (ADTM - input(cats(first_dtc, ":00"), e8601dt19.)) / 3600;
    ARRLT = (ADTM - PCRFTDTM) / 3600;
  end;
  NRRLT = 0;
  if index(PCELTM, "H") then NRRLT = input(scan(PCELTM, 1, "-PTHM "), best32.);
  if index(PCELTM, "M") then NRRLT = NRRLT + input(scan(PCELTM, -1, "-PTHM "), best32.) / 60;
  if PCELTM =: "-" then NRRLT = -NRRLT;
  if PCSTRESC = "BLQ" then AVAL = 0;
  else AVAL = input(PCSTRESC, best32.);
run;

data result;
  retain STUDYID USUBJID PCSEQ ADTM PCRFTDTM AFRLT ARRLT NRRLT AVAL;
  set adpc;
  format ADTM PCRFTDTM e8601dt19. AFRLT ARRLT NRRLT best32.;
  keep STUDYID USUBJID PCSEQ ADTM PCRFTDTM AFRLT ARRLT NRRLT AVAL;
run;

proc export data=result outfile="/app/output/adpc.csv" dbms=csv replace;
run;
