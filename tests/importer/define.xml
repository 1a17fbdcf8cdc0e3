<?xml version="1.0" encoding="UTF-8"?>
<ODM xmlns="http://www.cdisc.org/ns/odm/v1.3" xmlns:def="http://www.cdisc.org/ns/def/v2.1"
     xmlns:xlink="http://www.w3.org/1999/xlink" ODMVersion="1.3.2" FileType="Snapshot" FileOID="S1">
  <Study OID="STDY.S1">
    <GlobalVariables>
      <StudyName>S1</StudyName><StudyDescription>A made-up study</StudyDescription><ProtocolName>P1</ProtocolName>
    </GlobalVariables>
    <MetaDataVersion OID="MDV" Name="ADaM" def:DefineVersion="2.1.0">
      <def:Standards>
        <def:Standard OID="STD.IG" Name="ADaMIG" Type="IG" Version="1.3" Status="Final"/>
        <def:Standard OID="STD.CT" Name="CDISC/NCI" Type="CT" PublishingSet="SDTM" Version="2024-03-29" Status="Final"/>
      </def:Standards>
      <def:SupplementalDoc><def:DocumentRef leafID="LF.SAP"/></def:SupplementalDoc>
      <def:ValueListDef OID="VL.AVAL">
        <ItemRef ItemOID="IT.AVAL.PULSE" OrderNumber="1" Mandatory="No" MethodOID="MT.AVAL">
          <def:WhereClauseRef WhereClauseOID="WC.PULSE"/>
        </ItemRef>
      </def:ValueListDef>
      <def:WhereClauseDef OID="WC.PULSE">
        <RangeCheck Comparator="EQ" SoftHard="Soft" def:ItemOID="IT.PARAMCD"><CheckValue>PULSE</CheckValue></RangeCheck>
      </def:WhereClauseDef>
      <ItemGroupDef OID="IG.ADSL" Name="ADSL" Repeating="No" Purpose="Analysis" def:Structure="One record per subject">
        <Description><TranslatedText>Subjects</TranslatedText></Description>
        <ItemRef ItemOID="IT.AGE" OrderNumber="10" Mandatory="No"/>
        <ItemRef ItemOID="IT.ADSL.USUBJID" OrderNumber="1" Mandatory="Yes" KeySequence="1"/>
        <ItemRef ItemOID="IT.SEX" OrderNumber="2" Mandatory="No"/>
        <def:Class Name="SUBJECT LEVEL ANALYSIS DATASET"/>
      </ItemGroupDef>
      <ItemGroupDef OID="IG.ADVS" Name="ADVS" Repeating="Yes" Purpose="Analysis" def:Structure="One record per test">
        <Description><TranslatedText>Vital Signs</TranslatedText></Description>
        <ItemRef ItemOID="IT.ADVS.USUBJID" OrderNumber="1" Mandatory="Yes" KeySequence="2"/>
        <ItemRef ItemOID="IT.PARAMCD" OrderNumber="2" Mandatory="Yes" KeySequence="1"/>
        <ItemRef ItemOID="IT.ADVS.AGE" OrderNumber="3" Mandatory="No"/>
        <ItemRef ItemOID="IT.AVAL" OrderNumber="4" Mandatory="No" MethodOID="MT.AVAL"/>
        <ItemRef ItemOID="IT.ADT" OrderNumber="5" Mandatory="No" MethodOID="MT.ADT"/>
        <def:Class Name="BASIC DATA STRUCTURE"/>
      </ItemGroupDef>
      <ItemDef OID="IT.ADSL.USUBJID" Name="USUBJID" DataType="text" Length="8">
        <Description><TranslatedText>Subject</TranslatedText></Description>
        <def:Origin Type="Predecessor"><Description><TranslatedText>DM.USUBJID</TranslatedText></Description></def:Origin>
      </ItemDef>
      <ItemDef OID="IT.SEX" Name="SEX" DataType="text" Length="1">
        <Description><TranslatedText>Sex</TranslatedText></Description>
        <CodeListRef CodeListOID="CL.SEX"/>
        <def:Origin Type="Predecessor"><Description><TranslatedText>DM.SEX</TranslatedText></Description></def:Origin>
      </ItemDef>
      <ItemDef OID="IT.AGE" Name="AGE" DataType="integer" Length="3" def:CommentOID="COM.AGE">
        <Description><TranslatedText>Age</TranslatedText></Description>
        <def:Origin Type="Predecessor"><Description><TranslatedText>DM.AGE</TranslatedText></Description></def:Origin>
      </ItemDef>
      <ItemDef OID="IT.ADVS.USUBJID" Name="USUBJID" DataType="text" Length="8">
        <Description><TranslatedText>Subject</TranslatedText></Description>
        <def:Origin Type="Predecessor"><Description><TranslatedText>ADSL.USUBJID</TranslatedText></Description></def:Origin>
      </ItemDef>
      <ItemDef OID="IT.PARAMCD" Name="PARAMCD" DataType="text" Length="8">
        <Description><TranslatedText>Parameter Code</TranslatedText></Description>
        <def:Origin Type="Predecessor"><Description><TranslatedText>VS.VSTESTCD</TranslatedText></Description></def:Origin>
      </ItemDef>
      <ItemDef OID="IT.ADVS.AGE" Name="AGE" DataType="integer" Length="3">
        <Description><TranslatedText>Age</TranslatedText></Description>
        <def:Origin Type="Predecessor"><Description><TranslatedText>ADSL.AGE</TranslatedText></Description></def:Origin>
      </ItemDef>
      <ItemDef OID="IT.AVAL" Name="AVAL" DataType="float" Length="8" SignificantDigits="1">
        <Description><TranslatedText>Analysis Value</TranslatedText></Description>
        <def:Origin Type="Derived" Source="Sponsor"/>
        <def:ValueListRef ValueListOID="VL.AVAL"/>
      </ItemDef>
      <ItemDef OID="IT.AVAL.PULSE" Name="AVAL" DataType="float" Length="8" SignificantDigits="0">
        <Description><TranslatedText>Pulse</TranslatedText></Description>
      </ItemDef>
      <ItemDef OID="IT.ADT" Name="ADT" DataType="integer" Length="8" def:DisplayFormat="DATE9.">
        <Description><TranslatedText>Analysis Date</TranslatedText></Description>
        <def:Origin Type="Derived" Source="Sponsor"/>
      </ItemDef>
      <CodeList OID="CL.SEX" Name="Sex" DataType="text" def:StandardOID="STD.CT">
        <EnumeratedItem CodedValue="F"><Alias Context="nci:ExtCodeID" Name="C16576"/></EnumeratedItem>
        <EnumeratedItem CodedValue="M"><Alias Context="nci:ExtCodeID" Name="C20197"/></EnumeratedItem>
        <EnumeratedItem CodedValue="0" def:ExtendedValue="Yes"/>
        <Alias Context="nci:ExtCodeID" Name="C66731"/>
      </CodeList>
      <MethodDef OID="MT.AVAL" Name="Algorithm to derive ADVS.AVAL" Type="Computation">
        <Description><TranslatedText>VS.VSSTRESN</TranslatedText></Description>
      </MethodDef>
      <MethodDef OID="MT.ADT" Name="First of the month" Type="Imputation">
        <Description><TranslatedText>The date of VS.VSDTC; a missing day is 1</TranslatedText></Description>
        <def:DocumentRef leafID="LF.SAP"><def:PDFPageRef FirstPage="4" LastPage="6" Type="PhysicalRef"/></def:DocumentRef>
      </MethodDef>
      <def:CommentDef OID="COM.AGE"><Description><TranslatedText>Years, ≥ 18</TranslatedText></Description></def:CommentDef>
      <def:leaf ID="LF.SAP" xlink:href="sap.pdf"><def:title>Analysis plan</def:title></def:leaf>
    </MetaDataVersion>
  </Study>
</ODM>
